"""Algorithms that know nothing of sequences."""
