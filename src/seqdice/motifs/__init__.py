"""Alignments, the profiles that are fitted to them, and scans for those profiles."""
