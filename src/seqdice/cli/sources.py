"""From the options of a command to the library's sources, executor and progress bar."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import seqdice as sd
from seqdice.cli.options import picked, refuse
from seqdice.errors import InputError, import_extra
from seqdice.parallel import Progress


def has_regions(args: Namespace) -> bool:
    return args.regions is not None or args.feature is not None


def may_overlap(args: Namespace) -> bool:
    """Whether the records are placed in a genome, where they may overlap or be out of order."""
    return bool(has_regions(args) if args.genome_coordinates is None else args.genome_coordinates)


def with_regions(args: Namespace, source: Any) -> Any:
    """The regions of `source` that the options ask for, or else all of it."""
    if not has_regions(args):
        if args.region_width is not None:
            args.parser.error("--region-width needs --regions or --feature")
        return source
    return sd.regions(source, args.regions, width=args.region_width, feature=args.feature)


def control(args: Namespace) -> Any:
    """The source that `options.add_control` asks for, or None. Call this before `reading`."""
    if args.control is None and args.control_regions is None:
        return None
    files = args.files if args.control is None else [args.control]
    if "-" in files and "-" in args.files:
        args.parser.error("standard input cannot give both the input and the control")
    if args.control_regions is None:
        return files
    width = args.region_width
    if not has_regions(args):
        args.region_width = None  # it is for the control alone
    return sd.regions(files, args.control_regions, width=width)


@contextmanager
def executor(args: Namespace) -> Iterator[Executor | None]:
    if args.scheduler is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(args.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {args.scheduler}: {error}") from None
    with client:
        try:
            yield client.get_executor()
        except distributed.KilledWorker:
            raise InputError(
                f"Workers of {args.scheduler} died again and again on one task; see their logs."
            ) from None


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    # It names no unit, since a job may count bytes and then the steps of a fit.
    with tqdm(unit="", unit_scale=True, leave=False, delay=0.5, miniters=0) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def reading(args: Namespace) -> Iterator[dict[str, Any]]:
    """The library's keywords for reading the sequences. `args.files` becomes their source."""
    if "scheduler" in args and has_regions(args):
        refuse(args, "regions, which are taken in one process", "scheduler")
    args.files = with_regions(args, args.files)
    with progress_bar() as progress:
        keywords = picked(args, "skip_masked", "threads", "max_memory") | {"progress": progress}
        if getattr(args, "genome_coordinates", None) is not None:
            keywords["genome_coordinates"] = args.genome_coordinates
        if "scheduler" not in args:
            yield keywords
            return
        with executor(args) as workers:
            yield keywords | {"executor": workers, "temp_dir": args.temp_dir}
