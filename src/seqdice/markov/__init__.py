"""Markov models of sequences: fitting, scoring, sampling, shuffles and exceptional words."""
