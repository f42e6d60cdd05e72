"""Boltzmann-Gibbs distributions, p ∝ exp(−βE), and the models built on them."""
