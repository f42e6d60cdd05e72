"""Kernels for seqdice.io."""
