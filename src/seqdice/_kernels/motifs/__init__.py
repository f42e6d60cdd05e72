"""Kernels for seqdice.motifs."""
