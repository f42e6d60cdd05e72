"""Exact counts, probabilistic models and least-squares fits from genome-scale files.

With ``import seqdice as sd``, start from the `help` of one of these:

    what every function reads, and its options    Sequences
    count words                                   count_kmers, kmer_matrix
    fit, score and sample Markov models           MarkovModel, classify, exceptional_words, shuffle
    solve any chain                               stationary
    estimate frequencies                          Die, Dirichlet
    make and find motifs                          Profile, read_motifs, scan
    model pairs of positions                      Potts, SiteModel, Gibbs
    group records, or segment them                MarkovMixture, HMM
    fit by least squares                          least_squares, fit_table
    save and write results                        load, write_table, write_fasta
"""

import re
from importlib import import_module

# Names load on first use, so that `import seqdice` and `seqdice --help` do not wait for SciPy.
# The stub that type checkers read is the one list of them, and of where each is defined.
with open(f"{__file__}i") as _stub:
    _HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _stub.read())}

# `import *` must not need an extra.
__all__ = sorted(_HOMES.keys() - {"TableFit", "features", "fit_table", "plot"})


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] == __name__:
        return import_module(f"{__name__}.{name}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
