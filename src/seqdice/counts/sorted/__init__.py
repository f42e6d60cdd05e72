"""Counts of words that are too long for a table, as sorted lists in memory or on disk."""
