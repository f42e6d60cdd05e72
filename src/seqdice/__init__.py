"""Exact counts, probabilistic models and least-squares fits from genome-scale files."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that `import seqdice` and `seqdice --help` do not wait for SciPy.
_MODULES = {
    "alphabet": ["Alphabet"],
    "counts.counting": ["count_kmers"],
    "counts.kmers": ["KmerCounts"],
    "errors": ["ConvergenceError", "InputError", "NotUniqueError"],
    "loading": ["load"],
    "markov.model": ["MarkovModel"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__version__: str

if TYPE_CHECKING:
    from seqdice.alphabet import Alphabet as Alphabet
    from seqdice.counts.counting import count_kmers as count_kmers
    from seqdice.counts.kmers import KmerCounts as KmerCounts
    from seqdice.errors import ConvergenceError as ConvergenceError
    from seqdice.errors import InputError as InputError
    from seqdice.errors import NotUniqueError as NotUniqueError
    from seqdice.loading import load as load
    from seqdice.markov.model import MarkovModel as MarkovModel
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
