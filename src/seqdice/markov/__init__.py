"""Markov chains over letters and over arbitrary states."""
