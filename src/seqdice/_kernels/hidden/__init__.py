"""Kernels for seqdice.hidden."""
