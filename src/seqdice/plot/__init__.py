"""Pictures of results. Each function returns a matplotlib figure; this needs the `plot` extra."""

from seqdice.plot.chains import evidence, markov, transitions, words
from seqdice.plot.gibbs import contacts, sweep
from seqdice.plot.hidden import descent, segments
from seqdice.plot.linear import least_squares
from seqdice.plot.profiles import enrichment, logo, motifs
from seqdice.plot.quality import copy_numbers
from seqdice.plot.similarity import similarity
from seqdice.plot.spectra import spectrum

__all__ = [
    "contacts",
    "copy_numbers",
    "descent",
    "enrichment",
    "evidence",
    "least_squares",
    "logo",
    "markov",
    "motifs",
    "segments",
    "similarity",
    "spectrum",
    "sweep",
    "transitions",
    "words",
]
