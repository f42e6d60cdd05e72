"""Exact counts, probabilistic models and least-squares fits from genome-scale files."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that `import seqdice` and `seqdice --help` do not wait for SciPy.
_MODULES = {
    "alphabet": ["Alphabet"],
    "counts.count": ["count_kmers"],
    "counts.kmers": ["KmerCounts"],
    "counts.matrix": ["KmerMatrix", "kmer_matrix"],
    "motifs.alignment": ["Alignment", "read_alignment"],
    "dice.die": ["Die"],
    "dice.priors.dirichlet": ["Dirichlet"],
    "dice.priors.entropic": ["EntropicPrior"],
    "dice.priors.mixture": ["DirichletMixture"],
    "motifs.profile": ["Profile", "read_motifs", "write_motifs"],
    "errors": ["ConvergenceError", "InputError", "NotUniqueError"],
    "gibbs.maxent": ["MaxEnt", "maxent"],
    "gibbs.distribution": ["Gibbs"],
    "gibbs.potts": ["Potts"],
    "gibbs.sites": ["SiteModel"],
    "gibbs.strip": ["Strip"],
    "hidden.hmm": ["HMM"],
    "hidden.mixture": ["MarkovMixture"],
    "linear.accumulator": ["LeastSquares", "least_squares"],
    "linear.basis": ["Polynomial"],
    "linear.fit": ["LinearFit"],
    "linear.formula.fit_table": ["fit_table"],
    "linear.formula.table_fit": ["TableFit"],
    "io.archive": ["is_archive", "load"],
    "markov.background": ["read_background"],
    "markov.classification": ["classify", "log_odds"],
    "markov.exceptional": ["exceptional_words"],
    "chains.stationary": ["solve_stationary", "stationary", "stationary_distributions"],
    "markov.model": ["MarkovModel"],
    "markov.shuffling": ["shuffle"],
    "notes": ["InputWarning"],
    "motifs.scan": ["scan"],
    "table": ["Table"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__version__: str

if TYPE_CHECKING:
    from seqdice import features as features
    from seqdice import plot as plot
    from seqdice.alphabet import Alphabet as Alphabet
    from seqdice.chains.stationary import solve_stationary as solve_stationary
    from seqdice.chains.stationary import stationary as stationary
    from seqdice.chains.stationary import stationary_distributions as stationary_distributions
    from seqdice.counts.count import count_kmers as count_kmers
    from seqdice.counts.kmers import KmerCounts as KmerCounts
    from seqdice.counts.matrix import KmerMatrix as KmerMatrix
    from seqdice.counts.matrix import kmer_matrix as kmer_matrix
    from seqdice.dice.die import Die as Die
    from seqdice.dice.priors.dirichlet import Dirichlet as Dirichlet
    from seqdice.dice.priors.entropic import EntropicPrior as EntropicPrior
    from seqdice.dice.priors.mixture import DirichletMixture as DirichletMixture
    from seqdice.errors import ConvergenceError as ConvergenceError
    from seqdice.errors import InputError as InputError
    from seqdice.errors import NotUniqueError as NotUniqueError
    from seqdice.gibbs.distribution import Gibbs as Gibbs
    from seqdice.gibbs.maxent import MaxEnt as MaxEnt
    from seqdice.gibbs.maxent import maxent as maxent
    from seqdice.gibbs.potts import Potts as Potts
    from seqdice.gibbs.sites import SiteModel as SiteModel
    from seqdice.gibbs.strip import Strip as Strip
    from seqdice.hidden.hmm import HMM as HMM
    from seqdice.hidden.mixture import MarkovMixture as MarkovMixture
    from seqdice.io.archive import is_archive as is_archive
    from seqdice.io.archive import load as load
    from seqdice.linear.accumulator import LeastSquares as LeastSquares
    from seqdice.linear.accumulator import least_squares as least_squares
    from seqdice.linear.basis import Polynomial as Polynomial
    from seqdice.linear.fit import LinearFit as LinearFit
    from seqdice.linear.formula.fit_table import fit_table as fit_table
    from seqdice.linear.formula.table_fit import TableFit as TableFit
    from seqdice.markov.background import read_background as read_background
    from seqdice.markov.classification import classify as classify
    from seqdice.markov.classification import log_odds as log_odds
    from seqdice.markov.exceptional import exceptional_words as exceptional_words
    from seqdice.markov.model import MarkovModel as MarkovModel
    from seqdice.markov.shuffling import shuffle as shuffle
    from seqdice.motifs.alignment import Alignment as Alignment
    from seqdice.motifs.alignment import read_alignment as read_alignment
    from seqdice.motifs.profile import Profile as Profile
    from seqdice.motifs.profile import read_motifs as read_motifs
    from seqdice.motifs.profile import write_motifs as write_motifs
    from seqdice.motifs.scan import scan as scan
    from seqdice.notes import InputWarning as InputWarning
    from seqdice.table import Table as Table
else:
    # `import *` must not need an extra.
    __all__ = sorted(_HOMES.keys() - {"TableFit", "fit_table"})

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name in ("features", "plot"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_HOMES, "features", "plot", "__version__"]
