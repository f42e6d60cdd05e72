"""Transition matrices from the rows of a grid: laid out as a square, or listed as edges."""
