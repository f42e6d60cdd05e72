"""Opening whatever `.save` wrote."""

from typing import Any

import seqdice
from seqdice.errors import InputError
from seqdice.io.archive import read_archive
from seqdice.io.streams import FilePath

_KINDS = (
    "Die",
    "Dirichlet",
    "DirichletMixture",
    "EntropicPrior",
    "Gibbs",
    "HMM",
    "KmerCounts",
    "KmerMatrix",
    "LeastSquares",
    "LinearFit",
    "MarkovMixture",
    "MarkovModel",
    "MaxEnt",
    "Potts",
    "Profile",
    "SiteModel",
    "TableFit",
)


def load(path: FilePath) -> Any:
    """The statistic or model saved at `path`. Nothing in the file is executed."""
    with read_archive(path) as archive:
        if archive.kind not in _KINDS:
            raise InputError(f"it holds a {archive.kind!r}, which needs a newer seqdice.")
        return getattr(seqdice, archive.kind)._from_archive(archive)
