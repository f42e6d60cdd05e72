"""The counts of a hidden Markov model, from regions whose states are known."""

from collections.abc import Iterable, Sequence

import numpy as np

from seqdice._kernels.io.stretches import copy_stretches
from seqdice.errors import InputError
from seqdice.hidden.tables import Tables, pair_counts, slot_count, slots_of
from seqdice.io.annotations import read_annotation
from seqdice.io.sequences.blocks import Block, Codes, Offsets
from seqdice.io.sequences.coordinates import Origins
from seqdice.io.sequences.inputs import is_path
from seqdice.io.sequences.regions.covers import NO_GROUP, Covers
from seqdice.io.streams import FilePath
from seqdice.notes import abridged, note
from seqdice.parallel import slices

_POSITIONS_AT_ONCE = 1 << 20
_NAMES_SHOWN = 5


class Labels:
    """The regions of one state, placed in the blocks of a source."""

    def __init__(self, path: FilePath) -> None:
        if not is_path(path):
            raise InputError(f"Labels are the names of files; got {type(path).__name__}.")
        self._annotation = read_annotation(path)
        self.origin = self._annotation.origin
        if not self._annotation.names:
            raise InputError(f"{self.origin}: there are no regions.")
        self._covers = Covers(self._annotation)

    def check(self, places: Origins, source: str) -> None:
        """Refuse names that are ambiguous or match nothing, and say what has no match."""
        _, firsts = np.unique(places.genome_records(), return_index=True)
        names = places.names[firsts]
        groups = self._covers.groups_of(names.tolist())
        found, uses = np.unique(groups[groups != NO_GROUP], return_counts=True)
        wanted = np.array(self._annotation.record_names, object)
        if not len(found):
            raise InputError(
                f"No region of {self.origin} is on a record of {source}. The regions are on "
                f"{_some(wanted)}, and the records are {_some(names)}."
            )
        if uses.max() > 1:
            name = names[groups == found[uses.argmax()]][0]
            raise InputError(
                f"{source}: more than one record could be the {name!r} of {self.origin}. Give the "
                "records distinct names."
            )
        if len(absent := wanted[~np.isin(self._covers.groups, found)]):
            note(
                f"{self.origin}: the regions on {_some(absent)} are left out; {source} lacks them."
            )
        if len(bare := names[groups == NO_GROUP]):
            note(
                f"{self.origin} has no region on {_some(bare)}, so its state is taken never to "
                "occur there. Leave out any record that was not annotated."
            )

    def stretches(self, block: Block, places: Origins) -> tuple[Offsets, Offsets]:
        """The starts and lengths of the labelled codes. `places` are the block's records'."""
        firsts = block.record_starts + 1
        sizes = np.append(block.record_starts[1:], len(block.codes)) - firsts
        names, starts, stops = places.placed(np.arange(block.records), np.zeros_like(sizes), sizes)
        groups = self._covers.groups_of(names.tolist())
        records, offsets, lengths = self._covers.within(groups, starts, stops)
        offsets = np.where(places.is_minus[records], sizes[records] - offsets - lengths, offsets)
        return firsts[records] + offsets, lengths


def _some(names: np.ndarray) -> str:
    return abridged(names.tolist(), _NAMES_SHOWN)


def places_of(blocks: Sequence[Block], origins: Origins | None) -> Origins:
    """Where each record lies. Without `origins` it is its own genome."""
    records = sum(block.records for block in blocks)
    if origins is not None:
        return origins.rows(slice(records))  # the rest is room for regions that were left out
    places = Origins.empty(records)
    places.names[:] = [name for block in blocks for name in block.names]
    return places


def labelled_counts(
    blocks: Sequence[Block],
    paths: Iterable[Codes],
    places: Origins,
    labels: Sequence[Labels],
    states: int,
    size: int,
    order: int,
) -> Tables:
    """The counts along the `paths`, once the labels have been laid over them as the last states."""
    slots = slot_count(size, order)
    counts = Tables(np.zeros(states), np.zeros((states, states)), np.zeros((slots, states)))
    earlier = 0
    for block, path in zip(blocks, paths, strict=True):
        own = places.rows(slice(earlier, earlier := earlier + block.records))
        for state, regions in enumerate(labels, states - len(labels)):
            starts, lengths = regions.stretches(block, own)
            if len(starts):
                filling = np.full(lengths.max(), state, np.uint8)
                copy_stretches(filling, np.zeros_like(starts), lengths, starts, path)
        _add_counts(counts, block, path, size, order)
    letters = counts.emissions.sum(axis=0)
    for regions, count in zip(labels, letters[-len(labels) :], strict=True):
        if not count:
            raise InputError(
                f"{regions.origin} labels no letter: its regions lie beyond the records, on "
                "ambiguous letters, or under those of a later file."
            )
    if not letters[: -len(labels)].any():
        raise InputError(
            "The labels cover every letter. Leave one file out: its state is the rest."
        )
    return counts


def _add_counts(counts: Tables, block: Block, path: Codes, size: int, order: int) -> None:
    """An ambiguous letter's state is not known, so neither it nor a step to or from it counts."""
    slots, states = counts.emissions.shape
    for part in slices(len(path) - 1, _POSITIONS_AT_ONCE):
        both = slots_of(block.codes, part, size, order)
        is_from_letter, is_to_letter = both[:-1] > 0, both[1:] > 0
        before, after = path[part], path[part.start + 1 : part.stop + 1]
        is_step = is_from_letter & is_to_letter
        counts.initial[:] += np.bincount(after[(both[:-1] < 0) & is_to_letter], minlength=states)
        counts.transitions[:] += pair_counts(before[is_step], after[is_step], states, states)
        counts.emissions[:] += pair_counts(
            both[1:][is_to_letter], after[is_to_letter], slots, states
        )
