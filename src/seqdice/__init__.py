"""Exact counts, probabilistic models and least-squares fits from genome-scale files."""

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
