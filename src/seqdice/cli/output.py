"""Where a command's result goes."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from seqdice.errors import InputError
from seqdice.io.output import open_output
from seqdice.table import Table


def names_archive(output: str | None) -> bool:
    return output is not None and output.lower().endswith(".npz")


def check_output(output: str | None, inputs: Iterable[str], saves: bool = True) -> None:
    """Refuse before the work what would fail after it, or would destroy an input."""
    if output is None or output == "-":
        return
    target = Path(output)
    if names_archive(output) and not saves:
        raise InputError(f"{output}: this command writes text, not an archive.")
    if target.is_dir():
        raise InputError(f"{output} is a folder, not a file.")
    if not target.parent.is_dir():
        raise InputError(f"{output}: the folder {target.parent} does not exist.")
    if target.is_file() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input; write to another file.")


def write_chunks(chunks: Iterable[bytes], output: str | None) -> None:
    """Write text to the output file, or to standard output if that file is for an archive."""
    if output is None or output == "-" or names_archive(output):
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    with open_output(output) as file:
        if (codec := Path(output).suffix[1:]) in ("gz", "bz2", "xz", "zst"):
            from xopen import xopen

            with xopen(file, "wb", threads=0, format=codec) as compressed:
                compressed.writelines(chunks)
        else:
            file.writelines(chunks)


def write_text(text: str, output: str | None) -> None:
    write_chunks([f"{text}\n".encode(errors="surrogateescape")], output)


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


def check_plot(path: str | None, inputs: Iterable[str]) -> None:
    if path is not None:
        from seqdice.plot.figures import check_format

        check_format(path)
        check_output(path, inputs)


def write_plot(path: str | None, kind: str, *subject: Any, **options: Any) -> None:
    """Draw with the function of `seqdice.plot` named `kind`, if a plot was asked for."""
    if path is not None:
        from seqdice import plot
        from seqdice.plot.figures import save_figure

        save_figure(getattr(plot, kind)(*subject, **options), path)
