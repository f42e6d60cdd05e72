"""Priors on a die's probabilities, a module for each."""
