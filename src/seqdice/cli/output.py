"""Where a command's result goes."""

import json
import math
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from seqdice.errors import InputError
from seqdice.io.formats import tsv
from seqdice.io.output import Destination, check_writable, content_suffix, write_file
from seqdice.notes import printable
from seqdice.table import Table

_STANDARD_INPUT = 0

# Names that promise a format. Any other name, such as .txt or .tsv, takes any text.
_FORMATS = {
    "BED": ".bed .bedgraph .bdg",
    "FASTA": ".fa .fasta .fas .fna .faa",
    "JSON": ".json",
    "a motif file": ".meme .jaspar .pfm",
    "an archive": ".npz",
    "comma-separated values": ".csv",
    "FASTQ": ".fq .fastq",
    "GFF": ".gff .gff3 .gtf",
    "a picture": ".png .svg .pdf .jpg .jpeg",
    "another program's format": (
        ".2bit .7z .bam .bb .bigbed .bigwig .bw .cram .feather .h5 .h5ad .html .jf .lz4 "
        ".motif .mtx .narrowpeak .npy .parquet .pickle .pkl .rds .sam .tar .tgz .transfac .vcf "
        ".wig .xls .xlsx .xml .zip"
    ),
}


def names_archive(output: str | None) -> bool:
    return output is not None and output.lower().endswith(".npz")


def suffix_of(output: str | None) -> str:
    """In lower case, and before any suffix that asks for compression."""
    return content_suffix(output or "")


def format_named_by(output: str | None) -> str | None:
    """The key of _FORMATS that a file's name promises, if it promises any."""
    suffix = suffix_of(output)
    return next((name for name, suffixes in _FORMATS.items() if suffix in suffixes.split()), None)


def check(
    args: Namespace,
    inputs: Sequence[str | None],
    saves: bool = True,
    writes: str | None = None,
    **beside: str | None,
) -> None:
    """Refuse before the work what would fail after it, mislead by its name, or destroy an input.

    `saves` is whether -o can be an archive, and `writes` the format of its text where that has a
    name of its own. `beside` has the same for each other option that names an output, but --plot.
    Files of regions and controls need not be among the `inputs`.
    """
    inputs = [*inputs, *map(vars(args).get, ["regions", "control", "control_regions"])]
    paths = list(filter(None, map(vars(args).get, ["output", "plot", *beside])))
    if len({Path(path).resolve() for path in paths}) < len(paths):
        args.parser.error("each output needs a file of its own")
    check_file(args.output, inputs, saves, writes)
    for option, text_format in beside.items():
        if format_named_by(path := getattr(args, option)) == "JSON":
            raise InputError(f"{path}: --{option} does not write JSON.")
        check_file(path, inputs, saves=False, writes=text_format)
    if plot := vars(args).get("plot"):
        from seqdice.plot.figures import check_format

        check_format(plot)
        _check_target(plot, inputs)


def check_file(
    output: str | None, inputs: Iterable[str | None], saves: bool, writes: str | None
) -> None:
    """`check` for one output. JSON has been settled by then, when the options were parsed."""
    if output is None or output == "-":
        return
    _check_target(output, inputs)
    named = format_named_by(output)
    if named == "an archive" and not saves:
        raise InputError(f"{output}: this command writes text, not an archive.")
    if named == "an archive" and not names_archive(output):
        raise InputError(f"{output}: an archive cannot be compressed. End its name in .npz.")
    if named not in (None, "an archive", "JSON", writes):
        written = writes or "plain or tab-separated text"
        suffix = _FORMATS[writes].split()[0] if writes else ".tsv or .txt"
        raise InputError(
            f"{output}: that name promises {named}, and this is {written}. End it in {suffix}."
        )


def _check_target(output: str, inputs: Iterable[str | None]) -> None:
    target = Path(output)
    if target.is_dir() or output.endswith(os.sep):
        raise InputError(f"{output} is a folder, not a file.")
    if not target.parent.is_dir():
        raise InputError(f"{output}: the folder {target.parent} does not exist.")
    for path in filter(None, inputs) if target.is_file() else []:
        with suppress(OSError):  # an input that is missing is reported when it is read
            if os.path.samestat(target.stat(), os.stat(_STANDARD_INPUT if path == "-" else path)):
                raise InputError(f"{output} is also an input; write to another file.")
    check_writable(output)


@contextmanager
def destination(output: str | None, whole: bool = False) -> Iterator[Destination]:
    """Where text goes: the output file, or standard output if there is none or it is an archive.

    `whole` is for text that is made while input is read: bad input then leaves no partial result.
    """
    if output is not None and output != "-" and not names_archive(output):
        yield output
        return
    if sys.stdout is None:
        raise InputError("standard output is closed.")
    if whole:
        with SpooledTemporaryFile(1 << 24) as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout.buffer, 1 << 20)
    else:
        yield sys.stdout.buffer
    sys.stdout.buffer.flush()


def write_chunks(chunks: Iterable[bytes], output: str | None) -> None:
    with destination(output) as file:
        write_file(chunks, file)


def write_table(
    args: Namespace, batches: Iterable[Table], bed: bool = False, whole: bool = True
) -> None:
    """Tab-separated rows under a header, or bare if `bed`; or a JSON array of an object a row."""
    with destination(args.output, whole) as file:
        if args.json:
            write_file(_json_rows(batches), file)
        else:
            tsv.write_table(batches, file, bed=bed)


def _json_rows(batches: Iterable[Table]) -> Iterator[bytes]:
    opening = "["
    for batch in filter(len, batches):
        columns = _plain(batch)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        yield (opening + json.dumps(rows)[1:-1]).encode()
        opening = ",\n"
    yield b"[]\n" if opening == "[" else b"]\n"


def write_text(text: str, output: str | None) -> None:
    write_chunks([f"{text}\n".encode(errors="surrogateescape")], output)


def write_json(value: Any, output: str | None) -> None:
    write_text(to_json(value), output)


def remark(*lines: str) -> None:
    """Say something beside the result, on standard error."""
    print(*lines, sep="\n", file=sys.stderr)


def one_line(text: str) -> str:
    """For a user's text in a report."""
    return printable(text)


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no arrays, tables, NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict | Table):
        return {key: _plain(value[key]) for key in value}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def report(args: Namespace, result: Any, content: str | dict[str, Any]) -> None:
    """Save `result` if an archive was asked for, and write its summary or its JSON facts."""
    text = content if isinstance(content, str) else to_json(content)
    if names_archive(args.output):
        result.save(args.output)
    write_text(text, args.output)


def write_plot(path: str | None, kind: str, *subject: Any, **options: Any) -> None:
    """Draw with the function of `seqdice.plot` named `kind`, if a plot was asked for."""
    if path is not None:
        from seqdice import plot
        from seqdice.plot.figures import save_figure

        save_figure(getattr(plot, kind)(*subject, **options), path)
