"""The options of `Sequences`, as keywords of every function that reads sequences."""

import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypedDict, TypeVar, get_args

from seqdice.io.sequences.source import Sequences
from seqdice.io.streams import FilePath
from seqdice.parallel import Progress

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETERS = inspect.signature(Sequences).parameters


class LocalOptions(TypedDict, total=False):
    """For a job that runs in this process."""

    skip_masked: bool
    threads: int | None
    max_memory: int | None
    progress: Progress | None


class SpillingOptions(LocalOptions, total=False):
    """For a job in this process that may write temporary files."""

    temp_dir: FilePath | None


class Options(LocalOptions, total=False):
    """For a job that an executor can share out."""

    executor: Executor | None
    temp_dir: FilePath | None


class LocalPlacedOptions(LocalOptions, total=False):
    """For a job in this process whose results have positions."""

    genome_coordinates: bool | None


class PlacedOptions(Options, total=False):
    """For a job that can be shared out, and whose results have positions."""

    genome_coordinates: bool | None


def lists_options(function: Function) -> Function:
    """Make `help` show each keyword of a last parameter ``**options: Unpack[Options]``."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    (typed_dict,) = get_args(options.annotation)
    shared = [_PARAMETERS[name] for name in typed_dict.__annotations__]
    # The docstring gives the types. Spelled out, the aliases here would fill a screen.
    bare = [parameter.replace(annotation=parameter.empty) for parameter in named + shared]
    function.__signature__ = signature.replace(parameters=bare)  # type: ignore[attr-defined]
    return function
