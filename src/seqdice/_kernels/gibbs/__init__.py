"""Kernels for seqdice.gibbs."""
