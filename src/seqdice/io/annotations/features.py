"""Features one at a time: the choice of their type, and their collection into an `Annotation`."""

from array import array
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation
from seqdice.notes import abridged

_MOST_TYPES_SHOWN = 30


class Interval(NamedTuple):
    record: str
    start: int  # from 0, half open
    stop: int
    is_minus: bool


class Feature(NamedTuple):
    name: str
    phase: int
    intervals: list[Interval]  # as the feature reads


def collected(features: Iterable[Feature], origin: str) -> Annotation:
    record_places: dict[str, int] = {}
    cells = array("q")  # four for each interval
    edges = [0]
    names = []
    phases = []
    for feature in features:
        for record, start, stop, is_minus in feature.intervals:
            cells.extend(
                [record_places.setdefault(record, len(record_places)), start, stop, is_minus]
            )
        edges.append(edges[-1] + len(feature.intervals))
        names.append(feature.name)
        phases.append(feature.phase)
    records, starts, stops, strands = np.array(cells, np.int64).reshape(-1, 4).T.copy()
    return Annotation(
        origin=origin,
        record_names=list(record_places),
        records=records,
        starts=starts,
        stops=stops,
        is_minus=strands.astype(bool),
        edges=np.array(edges, np.int64),
        names=names,
        phases=np.array(phases, np.int64),
        summits=np.full(len(names), -1),
    )


def no_such_type(origin: str, feature: str | None, types: Counter[str]) -> InputError:
    """For a type that the file lacks, or for none where the file has several."""
    if not types:
        return InputError(f"{origin} has no features.")
    listed = abridged([f"{name} ({n:,})" for name, n in types.most_common()], _MOST_TYPES_SHOWN)
    fault = "several types of feature" if feature is None else f"no features of type {feature!r}"
    return InputError(f"{origin} has {fault}. Choose with --feature (feature=) among: {listed}.")
