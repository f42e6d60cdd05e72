"""Exact counts, probabilistic models and least-squares fits from genome-scale files."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that `import seqdice` and `seqdice --help` do not wait for SciPy.
_MODULES = {
    "alphabet": ["Alphabet"],
    "chains.solution": ["StationarySolution"],
    "chains.stationary": [
        "solve_stationary",
        "stationary",
        "stationary_distributions",
        "stationary_solutions",
    ],
    "counts.count": ["count_kmers"],
    "counts.kmers": ["KmerCounts"],
    "counts.matrix": ["KmerMatrix", "kmer_matrix", "kmer_matrix_batches"],
    "dice.die": ["Die"],
    "dice.priors.dirichlet": ["Dirichlet"],
    "dice.priors.entropic": ["EntropicPrior"],
    "dice.priors.mixture": ["DirichletMixture"],
    "errors": ["ConvergenceError", "InputError", "NotUniqueError"],
    "gibbs.distribution": ["Gibbs"],
    "gibbs.maxent": ["MaxEnt", "maxent"],
    "gibbs.plmc": ["write_couplings"],
    "gibbs.potts": ["Potts"],
    "gibbs.sites": ["SiteModel"],
    "gibbs.strip": ["Strip"],
    "hidden.hmm": ["HMM"],
    "hidden.mixture": ["MarkovMixture"],
    "io.archive": ["is_archive", "load"],
    "io.formats.tsv": ["write_table"],
    "io.sequences.fasta_output": ["write_fasta"],
    "io.sequences.source": ["Sequences"],
    "linear.accumulator": ["LeastSquares", "least_squares"],
    "linear.basis": ["Polynomial"],
    "linear.fit": ["LinearFit"],
    "linear.formula.fit_table": ["fit_table"],
    "linear.formula.table_fit": ["TableFit"],
    "markov.background": ["read_background", "write_background"],
    "markov.classification": ["classify", "log_odds", "log_odds_batches", "score_batches"],
    "markov.exceptional": ["exceptional_words"],
    "markov.model": ["MarkovModel"],
    "markov.sampling": ["sample_records"],
    "markov.sequence_model": ["SequenceModel"],
    "markov.shuffling": ["shuffle"],
    "motifs.alignment": ["Alignment", "read_alignment"],
    "motifs.profile": ["Profile", "read_motifs", "write_motifs"],
    "motifs.scan": ["scan", "scan_batches"],
    "notes": ["InputWarning"],
    "table": ["Table"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__version__: str

if TYPE_CHECKING:
    from seqdice import features as features
    from seqdice import plot as plot
    from seqdice.alphabet import Alphabet as Alphabet
    from seqdice.chains.solution import StationarySolution as StationarySolution
    from seqdice.chains.stationary import solve_stationary as solve_stationary
    from seqdice.chains.stationary import stationary as stationary
    from seqdice.chains.stationary import stationary_distributions as stationary_distributions
    from seqdice.chains.stationary import stationary_solutions as stationary_solutions
    from seqdice.counts.count import count_kmers as count_kmers
    from seqdice.counts.kmers import KmerCounts as KmerCounts
    from seqdice.counts.matrix import KmerMatrix as KmerMatrix
    from seqdice.counts.matrix import kmer_matrix as kmer_matrix
    from seqdice.counts.matrix import kmer_matrix_batches as kmer_matrix_batches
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
    from seqdice.gibbs.plmc import write_couplings as write_couplings
    from seqdice.gibbs.potts import Potts as Potts
    from seqdice.gibbs.sites import SiteModel as SiteModel
    from seqdice.gibbs.strip import Strip as Strip
    from seqdice.hidden.hmm import HMM as HMM
    from seqdice.hidden.mixture import MarkovMixture as MarkovMixture
    from seqdice.io.archive import is_archive as is_archive
    from seqdice.io.archive import load as load
    from seqdice.io.formats.tsv import write_table as write_table
    from seqdice.io.sequences.fasta_output import write_fasta as write_fasta
    from seqdice.io.sequences.source import Sequences as Sequences
    from seqdice.linear.accumulator import LeastSquares as LeastSquares
    from seqdice.linear.accumulator import least_squares as least_squares
    from seqdice.linear.basis import Polynomial as Polynomial
    from seqdice.linear.fit import LinearFit as LinearFit
    from seqdice.linear.formula.fit_table import fit_table as fit_table
    from seqdice.linear.formula.table_fit import TableFit as TableFit
    from seqdice.markov.background import read_background as read_background
    from seqdice.markov.background import write_background as write_background
    from seqdice.markov.classification import classify as classify
    from seqdice.markov.classification import log_odds as log_odds
    from seqdice.markov.classification import log_odds_batches as log_odds_batches
    from seqdice.markov.classification import score_batches as score_batches
    from seqdice.markov.exceptional import exceptional_words as exceptional_words
    from seqdice.markov.model import MarkovModel as MarkovModel
    from seqdice.markov.sampling import sample_records as sample_records
    from seqdice.markov.sequence_model import SequenceModel as SequenceModel
    from seqdice.markov.shuffling import shuffle as shuffle
    from seqdice.motifs.alignment import Alignment as Alignment
    from seqdice.motifs.alignment import read_alignment as read_alignment
    from seqdice.motifs.profile import Profile as Profile
    from seqdice.motifs.profile import read_motifs as read_motifs
    from seqdice.motifs.profile import write_motifs as write_motifs
    from seqdice.motifs.scan import scan as scan
    from seqdice.motifs.scan import scan_batches as scan_batches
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
