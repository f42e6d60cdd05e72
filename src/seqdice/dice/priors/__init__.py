"""Priors on a die's probabilities, a module for each.

A new prior derives from a class in `base`, and is listed in `Prior` in dice/observed.py. Dice and
profiles then fit, save and load it.
"""
