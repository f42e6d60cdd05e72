"""Kernels for seqdice.dice."""
