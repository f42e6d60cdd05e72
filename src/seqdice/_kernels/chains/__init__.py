"""Kernels for seqdice.chains."""
