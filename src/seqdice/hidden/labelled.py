"""The counts of a hidden Markov model, from regions whose states are known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqdice._kernels.io.stretches import copy_stretches
from seqdice.errors import InputError
from seqdice.hidden.baum_welch import STARTS, BaumWelch
from seqdice.hidden.tables import Tables, pair_counts, slot_count, slots_of
from seqdice.io.annotations import read_annotation
from seqdice.io.sequences.blocks import BREAK, Block, Codes, Offsets
from seqdice.io.sequences.coordinates import LONGEST_RECORD, Origins
from seqdice.io.sequences.inputs import is_path
from seqdice.io.sequences.regions.covers import NO_GROUP, Covers
from seqdice.io.streams import FilePath
from seqdice.notes import abridged, note
from seqdice.numerics import em
from seqdice.parallel import slices

_POSITIONS_AT_ONCE = 1 << 20
_NAMES_SHOWN = 5
_UNKNOWN = np.uint8(BREAK + ord("N"))


class Labels:
    """The regions of one state, placed in the blocks of a source."""

    def __init__(self, path: FilePath, feature: str | None) -> None:
        if not is_path(path):
            raise InputError(f"Labels are the names of files; got {type(path).__name__}.")
        self._annotation = read_annotation(path, feature)
        self.origin = self._annotation.origin
        if not self._annotation.names:
            raise InputError(f"{self.origin}: there are no regions.")
        self._covers = Covers(self._annotation)

    def check(self, places: Origins, lengths: Offsets, source: str) -> None:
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
        ends = np.full(len(wanted), LONGEST_RECORD)  # by group; a part of a genome hides its end
        is_whole = (groups != NO_GROUP) & ~places.is_placed[firsts]
        ends[groups[is_whole]] = lengths[firsts][is_whole]
        own_groups = self._covers.groups[self._annotation.records]
        if beyond := np.count_nonzero(self._annotation.stops > ends[own_groups]):
            note(
                f"{self.origin}: {beyond:,} of its intervals go beyond their record's end. Is it "
                f"for the same assembly as {source}?"
            )
        if len(bare := names[groups == NO_GROUP]):
            note(
                f"{self.origin} has no region on {_some(bare)}, so its state is taken never to "
                "occur there. Leave out any record that was not annotated."
            )

    def stretches(self, block: Block, places: Origins) -> tuple[Offsets, Offsets]:
        """The starts and lengths of the labelled codes. `places` are the block's records'."""
        firsts, sizes = block.record_starts + 1, block.record_lengths
        names, starts, stops = places.placed(np.arange(block.records), np.zeros_like(sizes), sizes)
        groups = self._covers.groups_of(names.tolist())
        records, offsets, lengths = self._covers.within(groups, starts, stops)
        offsets = np.where(places.is_minus[records], sizes[records] - offsets - lengths, offsets)
        return firsts[records] + offsets, lengths


def _some(names: np.ndarray) -> str:
    return abridged(names.tolist(), _NAMES_SHOWN)


def labelled_paths(
    blocks: Sequence[Block],
    origins: Origins | None,
    labels: Sequence[Labels],
    others: int,
    source: str,
) -> list[Codes]:
    """A state for each code: from `others` up where it is labelled, and 0 elsewhere."""
    records = sum(block.records for block in blocks)
    if origins is None:  # each record is its own genome
        places = Origins.empty(records)
        places.names[:] = [name for block in blocks for name in block.names]
    else:
        places = origins.rows(slice(records))  # the rest is room for regions that were left out
    lengths = np.concatenate([block.record_lengths for block in blocks])
    for regions in labels:
        regions.check(places, lengths, source)

    paths = [np.zeros_like(block.codes) for block in blocks]
    earlier = 0
    for block, path in zip(blocks, paths, strict=True):
        own = places.rows(slice(earlier, earlier + block.records))
        earlier += block.records
        for state, regions in enumerate(labels, others):
            starts, sizes = regions.stretches(block, own)
            if len(starts):
                filling = np.full(sizes.max(), state, np.uint8)
                copy_stretches(filling, np.zeros_like(starts), sizes, starts, path)
    return paths


def divide_the_rest(
    learner: BaumWelch,
    paths: Sequence[Codes],
    others: int,
    max_iterations: int,
    rng: np.random.Generator,
) -> None:
    """Share the zeros of the paths among so many states, which are learned from them alone."""
    masked = [
        Block(np.where(path > 0, _UNKNOWN, block.codes), 0, block.name_lines)
        for block, path in zip(learner.blocks, paths, strict=True)
    ]
    rest = replace(learner, blocks=masked)
    if rest.letters < others:
        raise InputError(f"{rest.letters} letters have no label, too few for {others} states.")
    counts, convergence = rest.counts(others, STARTS, max_iterations, rng, None)
    em.require_convergence(convergence, None)
    for path, found in zip(paths, rest.paths(counts), strict=True):
        np.copyto(path, found, where=path == 0)


def counts_along(
    learner: BaumWelch, paths: Sequence[Codes], labels: Sequence[Labels], others: int
) -> Tables:
    states, slots = others + len(labels), slot_count(learner.size, learner.order)
    counts = Tables(np.zeros(states), np.zeros((states, states)), np.zeros((slots, states)))
    for block, path in zip(learner.blocks, paths, strict=True):
        _add_counts(counts, block, path, learner.size, learner.order)
    letters = counts.emissions.sum(axis=0)
    for regions, count in zip(labels, letters[others:], strict=True):
        if not count:
            raise InputError(
                f"{regions.origin} labels no letter: its regions are empty, or lie beyond the "
                "records, on ambiguous letters, or under those of a later file."
            )
    if (used := np.count_nonzero(letters[:others])) == 0:
        raise InputError(
            "The labels cover every letter. A file is one state, whatever its regions' names: give "
            "each class a file of its own, and leave one out, whose state is the rest."
        )
    if used < others:
        note(f"What has no label needs only {used} of {others} states. The others have no letters.")
    return counts.on_both_strands(learner.mirror)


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
