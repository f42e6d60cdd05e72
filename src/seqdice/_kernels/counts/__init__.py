"""Kernels for seqdice.counts."""
