"""The source that `regions` returns."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.annotations import read_annotation
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.archive import Saveable, is_archive
from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Part
from seqdice.io.sequences.coordinates import LONGEST_RECORD, Origins
from seqdice.io.sequences.formats import random_access_of
from seqdice.io.sequences.inputs import Inputs, is_path
from seqdice.io.sequences.regions.collector import Collector, Plan, complements_of
from seqdice.io.sequences.regions.covers import Covers, Excerpt
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.stored import Sized
from seqdice.io.streams import FilePath, file_size, is_file_for_all
from seqdice.notes import note
from seqdice.parallel import Workers

_BYTES_FOR_PROGRESS = 1 << 20


def regions(
    source: Source,
    annotation: FilePath | None = None,
    *,
    width: int | None = None,
    feature: str | None = None,
) -> Sequences:
    """Take peaks, genes or other regions of some sequences, as a source for any function.

    Records come in the order of the annotation. An interval is named ``record:start-stop``, from 0,
    and a feature keeps its name. The minus strand is reverse complemented, a feature's parts are
    joined, and its phase is dropped. ``chr20`` matches ``20`` if no record has the exact name.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes. Each use reads it once, and needs no index.
    annotation : str or Path, optional
        BED, narrowPeak, broadPeak, GFF3, GTF, GenBank or EMBL. The default is each file's own.
    width : int, optional
        Take so many positions about each region's summit, or else about ``(start + stop) // 2``.
    feature : str, optional
        The type of feature to take, such as "CDS".

    Returns
    -------
    Sequences
        With the options of `source`. Scans, segments and windows of it have genome coordinates.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from seqdice import kmer_matrix
    >>> with TemporaryDirectory() as folder:
    ...     _ = (peaks := Path(folder, "peaks.bed")).write_text("chr1 4 7\\nchr1 0 2\\n")
    ...     kmer_matrix(regions({"1": "GATTACA"}, peaks), 1).names
    ['1:4-7', '1:0-2']
    """
    whole = Sequences(source)
    if width is not None:
        width = min(whole_number(width, "width", 1), LONGEST_RECORD)
    if feature is not None and not (isinstance(feature, str) and feature.strip()):
        raise InputError(
            f"--feature (feature=) takes the name of one type, such as 'CDS'; got {feature!r}."
        )
    inputs = whole.inputs
    is_saveable = any(issubclass(kind, Saveable) for kind in set(map(type, inputs.known)))
    if is_saveable or any(map(is_archive, inputs.files)):
        raise InputError(f"{whole.name}: regions need sequences, and counts or models have none.")

    def plan_of(path: FilePath) -> Plan:
        found = read_annotation(path, feature)
        if not found.names:
            raise InputError(f"{found.origin}: there are no regions.")
        if width is not None:
            found = _centred(found, width)
        return Plan(found, Covers(found), width is None and (feature or "").upper() == "CDS")

    if annotation is None:
        files = inputs.only_files()
        if not files or not all(map(is_file_for_all, files)):
            raise InputError(
                "A source's own features need files, which can be read twice. Save the input, "
                "or give the regions in a file of their own."
            )
        jobs = [_Job(whole.of_file(path), plan_of(path)) for path in files]
    elif not is_path(annotation):
        raise InputError(f"An annotation is the name of a file; got {type(annotation).__name__}.")
    elif annotation == "-" and "-" in inputs.files:
        raise InputError("Standard input cannot hold both the sequences and the regions.")
    else:
        jobs = [_Job(whole, plan_of(annotation))]
    taken = _Regions(whole, jobs)
    return whole.changed(
        _inputs=taken, _name=taken.name, _is_held=False, origins=taken.origins, origin_notes=set()
    )


def _centred(annotation: Annotation, width: int) -> Annotation:
    """Each region as one plain interval. Unlike those of a file, it may start below 0."""
    if annotation.summit_fault:
        raise InputError(annotation.summit_fault)
    firsts = annotation.edges[:-1]
    # The parts of a trans-spliced gene may lie on several records, and only the first one counts.
    leaders = np.repeat(firsts, np.diff(annotation.edges))
    is_alike = annotation.records == annotation.records[leaders]
    intervals = np.where(is_alike, np.arange(len(leaders)), leaders)
    lefts = np.minimum.reduceat(annotation.starts[intervals], firsts)
    rights = np.maximum.reduceat(annotation.stops[intervals], firsts)
    centres = np.where(annotation.summits < 0, (lefts + rights) // 2, annotation.summits)
    is_minus = annotation.is_minus[firsts]
    for region in _out_of_order(annotation, is_alike):
        centres[region], is_minus[region] = _middle_letter(annotation, region)
    starts = centres - width // 2
    return annotation._replace(
        records=annotation.records[firsts],
        starts=starts,
        stops=starts + width,
        is_minus=is_minus,
        edges=np.arange(len(firsts) + 1),
        names=[""] * len(firsts),
        phases=np.zeros_like(firsts),
    )


def _out_of_order(annotation: Annotation, is_alike: NDArray[np.bool_]) -> list[int]:
    """The regions that turn back, across the origin or by trans-splicing, and so have no span."""
    parts = np.flatnonzero(is_alike)
    owners = annotation.edges.searchsorted(parts, "right") - 1
    is_minus, steps = annotation.is_minus[parts], np.diff(annotation.starts[parts])
    turns = (is_minus[1:] != is_minus[:-1]) | np.where(is_minus[1:], steps > 0, steps < 0)
    return sorted(set(owners[1:][turns & (np.diff(owners) == 0)].tolist()))


def _middle_letter(annotation: Annotation, region: int) -> tuple[int, bool]:
    """Its position, and whether its strand is minus, among the parts on the first record."""
    parts = np.arange(annotation.edges[region], annotation.edges[region + 1])
    parts = parts[annotation.records[parts] == annotation.records[parts[0]]]
    ends = np.cumsum(annotation.stops[parts] - annotation.starts[parts])
    # Of two middle letters the right one is taken, as by (start + stop) // 2.
    middle = (ends[-1] - annotation.is_minus[parts[0]]) // 2
    at = ends[:-1].searchsorted(middle, "right")
    part, remaining = parts[at], ends[at] - middle
    if annotation.is_minus[part]:
        return int(annotation.starts[part] + remaining - 1), True
    return int(annotation.stops[part] - remaining), False


class _Job(NamedTuple):
    """Some sequences, and the regions to take of them."""

    sequences: Sequences
    plan: Plan


class _Regions(Inputs):
    """Regions in the place of a source's items. Each pass fills in `origins` as it goes."""

    def __init__(self, whole: Sequences, jobs: list[_Job]) -> None:
        super().__init__([])  # no item is known, so the files are never read in its place
        self.files = whole.inputs.files
        self.origins = Origins.empty(sum(len(job.plan.annotation.names) for job in jobs))
        self._whole = whole
        self._jobs = jobs
        self._reported: set[str] = set()  # since many jobs make several passes

    def only_files(self) -> None:
        """None, so that nothing reads the files for itself and misses the regions."""

    def separate_files(self) -> list[FilePath] | None:
        files = self._whole.inputs.separate_files()
        self.files = self._whole.inputs.files  # an iterator's are all known only now
        return files

    def of_share(self, share: list[Any]) -> "_Regions":
        """The regions of one of the files."""
        (path,) = share
        alone = copy(self)
        alone.files = share
        alone._whole = self._whole.of_file(path)
        job = self._jobs[self.files.index(path) if len(self._jobs) > 1 else 0]
        alone._jobs = [job._replace(sequences=alone._whole)]
        alone.origins = Origins.empty(len(job.plan.annotation.names))
        return alone

    @property
    def name(self) -> str:
        return f"the regions of {self._whole.name}"

    @property
    def can_be_read_again(self) -> bool:
        return self._whole.inputs.can_be_read_again

    def stored_size(self) -> int | None:
        return self._whole.inputs.stored_size()

    def parts(self, coding: Coding, workers: Workers, max_memory: int | None) -> Iterator[Part]:
        complements = complements_of(coding, self._whole.known_alphabet)
        earlier = np.empty(0, np.uint8)
        records = 0
        own_names = _OwnNames([job.plan.annotation for job in self._jobs])
        for sequences, plan in self._jobs:
            collector = Collector(plan, sequences.name, complements, max_memory)
            read = _BytesRead()
            reader = Sequences(sequences, skip_masked=coding.skip_masked, progress=read)
            reader = reader.changed(executor=None, max_memory=max_memory)
            for ready in collector.records(_excerpts(reader, plan.covers, coding, workers)):
                if ready is not None:
                    block, origins = ready
                    own_names.tell_apart(origins)
                    self.origins.put(records, origins)
                    records += block.records
                    codes, lead = coding.buffer_after(earlier, len(block.codes))
                    codes[lead:] = block.codes
                    earlier = codes
                    yield DecodedPart(Block(codes, lead, block.name_lines), 0)
                elif read.unreported >= _BYTES_FOR_PROGRESS:
                    yield read.reported()
            yield read.reported()
            if (report := collector.report()) and report not in self._reported:
                self._reported.add(report)
                note(report)


class _OwnNames:
    """A spliced feature is a record of its own among results, so no other may have its name."""

    def __init__(self, annotations: list[Annotation]) -> None:
        self._uses = Counter({name: 1 for each in annotations for name in each.record_names})
        self._reserved = set(self._uses).union(*(each.names for each in annotations))

    def tell_apart(self, origins: Origins) -> None:
        for at in np.flatnonzero(~origins.is_placed).tolist():
            name = origins.names[at]
            self._uses[name] += 1
            if self._uses[name] > 1:
                while f"{name}_{self._uses[name]}" in self._reserved:
                    self._uses[name] += 1
                origins.names[at] = f"{name}_{self._uses[name]}"


class _BytesRead:
    """The progress of the whole source."""

    def __init__(self) -> None:
        self._done = 0
        self.unreported = 0

    def __call__(self, done: int, total: int | None) -> None:
        self.unreported += done - self._done
        self._done = done

    def reported(self) -> Sized:
        """A part with no blocks, which shows progress while regions wait for their turn."""
        size, self.unreported = self.unreported, 0
        return Sized(None, size)


def _excerpts(
    sequences: Sequences, covers: Covers, coding: Coding, workers: Workers
) -> Iterator[Excerpt]:
    """A stream is read to its end, where it may prove truncated or have a name a second time."""
    files = sequences.inputs.only_files() if sequences.inputs.can_be_read_again else None
    openers = list(filter(None, takewhile(bool, map(random_access_of, files or []))))
    if not files or len(openers) < len(files):
        yield from covers.of_stream(sequences.blocks(replace(coding, overlap=0), workers))
        return
    done = 0
    for path, opener in zip(files, openers, strict=True):
        with opener(path) as records:
            yield from covers.of_mapping(records, coding)
        done += file_size(path) or 0
        if sequences.progress is not None:
            sequences.progress(done, None)
