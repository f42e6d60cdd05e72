"""Kernels for seqdice.markov."""
