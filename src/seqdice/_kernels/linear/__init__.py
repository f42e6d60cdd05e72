"""Kernels for seqdice.linear."""
