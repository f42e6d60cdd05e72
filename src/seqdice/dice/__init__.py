"""Dice: independent letters, and Dirichlet priors over them."""
