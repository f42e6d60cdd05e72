"""Contact scores as text, in the format of the program plmc."""

from __future__ import annotations  # so that help() shows the names of aliases

from collections.abc import Iterator

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.gibbs.potts import Potts
from seqdice.io.output import Destination, write_file
from seqdice.io.sequences.source import Source
from seqdice.motifs.alignment import Alignment, read_alignment, spell_rows


def write_couplings(
    model: Potts,
    path: Destination,
    alignment: Source | Alignment | None = None,
    focus: str | None = None,
) -> None:
    """Write the contact score of each pair of columns, in plmc's format.

    A line is ``i letter j letter 0 score``, for i < j. Without a `focus`, columns are numbered from
    1 as in the model's alignment, and every letter is ``-``.

    Parameters
    ----------
    model : Potts
        Its `contact_scores` are written, with the average-product correction.
    path : str, Path or binary file
        Where to write. A name such as ``x.gz`` asks for compression.
    alignment : sequences or Alignment, optional
        What the model was fitted to. It is read only for a `focus`, which needs it.
    focus : str, optional
        The name of one of its sequences. Each column then has the number and the letter of that
        sequence's residue, counted from the start of a "/start-stop" in its name. Columns in
        which it has a gap are left out.
    """
    scores = model.contact_scores()
    if focus is None:
        numbers, letters = model.columns + 1, "-" * len(model)
    elif alignment is None:
        raise InputError("A focus is a sequence of the model's alignment, so pass that too.")
    else:
        whole = read_alignment(alignment, model.alphabet)
        focused = whole.focused(focus)
        if not any(np.array_equal(model.columns, each.columns) for each in (whole, focused)):
            raise InputError(
                "The alignment's match columns are not the model's. Pass the Alignment that it was "
                "fitted to, with the same occupancy."
            )
        shown = np.isin(model.columns, focused.columns)
        scores = scores[np.ix_(shown, shown)]
        numbers = focused.first_residue(focus) - 1 + focused.residues(focus)
        (letters,) = spell_rows(focused.matches[[focused.row(focus)]], focused.alphabet)
    labels = [f"{number} {letter} " for number, letter in zip(numbers, letters, strict=True)]
    write_file(_lines(labels, scores), path)


def _lines(labels: list[str], scores: Floats) -> Iterator[bytes]:
    """For each column, the lines of its pairs with the later ones."""
    partners = np.array(labels)
    for i, label in enumerate(labels[:-1]):
        ends = np.strings.mod("0 %f\n", scores[i, i + 1 :])
        yield "".join(label + partners[i + 1 :] + ends).encode()
