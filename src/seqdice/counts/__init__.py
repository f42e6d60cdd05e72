"""Exact counts of words."""
