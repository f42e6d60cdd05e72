"""Fit a Potts model to an alignment, and write a contact score for each pair, as plmc does.

Examples:
  seqdice couplings family.a2m --focus DYR_ECOLI -o family.couplings --plot contacts.png
  seqdice couplings family.sto -o model.npz
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.cli import options
from seqdice.cli.output import (
    check_output,
    check_plot,
    names_archive,
    report,
    write_chunks,
    write_plot,
)
from seqdice.gibbs.potts import Potts
from seqdice.motifs.alignment import Alignment, matched, spell_rows


def configure(parser: ArgumentParser) -> None:
    options.add_alignment(parser, weights="identity")
    parser.add_argument(
        "--focus",
        metavar="NAME",
        help="keep this sequence's columns, and number them as its residues",
    )
    options.add_penalty(parser, None, "0.01 × (states − 1) × (columns − 1)", iterations=1000)
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "a contact map")


def run(args: Namespace) -> None:
    check_output(args.output, [args.file])
    check_plot(args, [args.file])
    alignment = matched(args.file, args.alphabet, args.occupancy)
    if args.focus is not None:
        alignment = alignment.focused(args.focus)
    settings = {
        name: getattr(args, name)
        for name in ("penalty", "weights", "identity", "max_iterations", "threads")
    }
    model = Potts.fit(alignment, **settings)
    assert model.fitted is not None
    write_plot(args.plot, "contacts", model)
    (numbers, letters), scores = _labels(alignment, args.focus), model.contact_scores()
    summary = (
        f"{alignment.summary()}; {model.fitted.effective_rows:,.1f} effective sequences; "
        f"converged after {model.fitted.iterations} steps"
    )
    if args.json:
        facts = {
            "alphabet": str(model.alphabet),
            "columns": model.columns,
            "numbers": numbers,
            "scores": scores,
        }
        report(args, model, asdict(model.fitted) | facts)
    elif names_archive(args.output):
        report(args, model, summary)
    else:
        write_chunks(_plmc_lines(numbers, letters, scores), args.output)
        print(summary, file=sys.stderr)


def _labels(alignment: Alignment, focus: str | None) -> tuple[Any, str]:
    """Each match column's number and letter."""
    if focus is None:
        return alignment.columns + 1, "-" * len(alignment.columns)
    row = alignment.row(focus)
    letters = spell_rows(alignment.matches[[row]], alignment.alphabet)[0]
    return alignment.first_residue(focus) - 1 + alignment.residues(focus), letters


def _plmc_lines(numbers: Any, letters: str, scores: Floats) -> Iterator[bytes]:
    labels = np.array(
        [f"{number} {letter} " for number, letter in zip(numbers, letters, strict=True)]
    )
    for i, label in enumerate(labels[:-1]):
        yield "".join(
            label + labels[i + 1 :] + np.strings.mod("0 %f\n", scores[i, i + 1 :])
        ).encode()
