"""BED of any width, with narrowPeak and broadPeak, and tables whose header names its columns."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation, Offsets
from seqdice.io.annotations.bed_layout import number
from seqdice.io.annotations.bed_rows import SAMPLE_SIZE, Rows, distinct
from seqdice.io.annotations.bed_strands import SIGNS, minus_strands, strand_column
from seqdice.io.streams import InputStream
from seqdice.io.text import decoded
from seqdice.notes import note

# Columns, counted from the record's.
_NAME, _STRAND, _THICK_START, _THICK_STOP, _SUMMIT = 3, 5, 6, 7, 9
_BLOCK_COUNT, _BLOCK_SIZES, _BLOCK_STARTS = 9, 10, 11

_LIST = re.compile(r" *[0-9]{1,15}(?:, *[0-9]{1,15})*+,? *")


def recognises(head: str) -> bool:
    return True


def read(stream: InputStream, feature: str | None) -> Annotation:
    with decoded(stream) as text:
        rows = Rows(text.read(), stream.name)
    columns = rows.layout.columns
    strand = strand_column(rows)
    summit = None if "summit" in columns else _summit_column(rows)
    length = columns.get("length")
    table = rows.load(
        texts=[at for at in (columns["record"], strand, length) if at is not None],
        numbers=[at for at in (columns["start"], columns["stop"], summit) if at is not None],
    )
    starts = rows.positions(table[columns["start"]], "start")
    stops = rows.positions(table[columns["stop"]], "end")
    base = int(_counts_from_one(rows, stops - starts, None if length is None else table[length]))
    if base:
        starts = rows.positions(starts - 1, "start less 1")
    rows.require(starts <= stops, "the end is before the start. BED has the lower one first.")
    record_names, records = distinct(table[columns["record"]])
    rows.require(np.array(list(map(bool, record_names)))[records], "the record has no name.")
    count = len(starts)
    spans = Annotation(
        origin=rows.origin,
        record_names=record_names,
        records=records,
        starts=starts,
        stops=stops,
        is_minus=np.zeros(count, bool) if strand is None else minus_strands(rows, table[strand]),
        edges=np.arange(count + 1),
        names=[""] * count,
        phases=np.zeros(count, np.int64),
        summits=np.full(count, -1),
    )
    if feature is not None:
        return _joined_blocks(rows, spans, feature)
    if summit is not None:
        return spans._replace(summits=_summits(rows, spans, table[summit]))
    if "summit" in columns:
        try:
            return spans._replace(summits=_headed_summits(rows, spans, base))
        except InputError as error:
            return spans._replace(summit_fault=str(error))
    return spans


def _counts_from_one(rows: Rows, differences: Offsets, lengths: NDArray[Any] | None) -> bool:
    """A table from R's GRanges includes both ends, which only a column of widths can prove."""
    if lengths is not None:
        texts, places = distinct(lengths)
        given = np.array(list(map(number, texts)), float)[places]
        if (given == differences + 1).all():
            note(f"{rows.origin} counts from 1, as its lengths show, and was read so.")
            return True
        if (given == differences).all():
            return False
    if "seqnames" in rows.layout.headings:
        raise InputError(
            f"{rows.origin} has the header of R's GRanges, which counts from 1. Write it with "
            "rtracklayer::export.bed, or with its column of widths. If it does count from 0, "
            "rename seqnames to chrom."
        )
    return False


def _summit_column(rows: Rows) -> int | None:
    """narrowPeak has three statistics where BED has its thick part and its colour."""
    layout = rows.layout
    first = layout.columns["record"]
    if not layout.is_standard or layout.width <= first + _SUMMIT:
        return None
    sample = [row[first:] for row in rows.sample(SAMPLE_SIZE)]
    if any(number(row[_SUMMIT]) is None for row in sample):
        return None
    if layout.headings:
        heading = "".join(layout.headings[first + _SUMMIT :][:1])
        return first + _SUMMIT if heading == "peak" or "summit" in heading else None
    if _is_named_narrow_peak(rows):
        return _SUMMIT
    has_statistics = all(
        row[_STRAND] in {".", "*", *SIGNS}
        and all(
            cell in (".", "NA", "inf", "Inf") or number(cell.replace(",", ".")) is not None
            for cell in row[_THICK_START:_SUMMIT]
        )
        for row in sample
    )
    return _SUMMIT if has_statistics and not all(map(_has_thick_part, sample)) else None


def _is_named_narrow_peak(rows: Rows) -> bool:
    return ".narrowpeak" in rows.origin.lower().rpartition("/")[2]


def _has_thick_part(row: list[str]) -> bool:
    start, stop, thick_start, thick_stop = (
        number(row[at]) or 0 for at in (1, 2, _THICK_START, _THICK_STOP)
    )
    is_whole = thick_start % 1 == thick_stop % 1 == 0
    return is_whole and (
        start <= thick_start <= thick_stop <= stop or thick_start == thick_stop == 0
    )


def _summits(rows: Rows, spans: Annotation, offsets: NDArray[Any]) -> Offsets:
    is_inside = (offsets >= -1) & (offsets <= spans.stops - spans.starts)
    is_offset = is_inside & (offsets == np.floor(offsets))
    if is_offset.mean() <= 0.5 and not _is_named_narrow_peak(rows):
        return spans.summits  # the column holds something else
    rows.require(
        is_offset,
        "the summit, in column 10, is not an offset within the peak. If the peaks were resized, "
        "keep only their first six columns.",
    )
    return np.where(offsets < 0, -1, spans.starts + offsets.astype(np.int64))


def _headed_summits(rows: Rows, spans: Annotation, base: int) -> Offsets:
    """Offsets from the start, or positions that count from `base`, whichever all the rows fit."""
    at = rows.layout.columns["summit"]
    heading = rows.layout.headings[at]
    texts, places = distinct(rows.load(texts=[at], numbers=[])[at])
    values = np.array([-1 if text in ("", ".", "NA") else number(text) for text in texts], float)
    values = values[places]
    readings = []
    if not heading.startswith("abs"):
        readings.append(spans.starts + values)
    if not heading.startswith("rel") and not heading.endswith("offset"):
        readings.append(values - base)
    summits = np.where(values == -1, -1, np.array(readings or [values]))
    fits = (spans.starts <= summits) & (summits <= spans.stops) & (summits == np.floor(summits))
    fits |= values == -1
    rows.require(
        fits[fits.sum(axis=1).argmax()],
        f"the summit, in column {at + 1}, is not within the peak. Mend it, or remove the column.",
    )
    summits = summits[fits.all(axis=1)]
    if (summits != summits[0]).any():
        raise InputError(
            f"{rows.origin}: the summits in column {at + 1} may be offsets from the start or "
            "positions in the record. Head the column summit_offset or abs_summit."
        )
    chosen: Offsets = summits[0].astype(np.int64)
    return chosen


def _joined_blocks(rows: Rows, spans: Annotation, feature: str) -> Annotation:
    """The blocks of each row of BED12, or for a CDS what lies of them in its thick part."""
    first = rows.layout.columns["record"]
    if not rows.layout.is_standard or rows.layout.width <= first + _BLOCK_STARTS:
        raise InputError(
            f"{rows.origin} has plain intervals, and no features of type {feature!r}. Leave out "
            "--feature (feature=), or give GFF3, GTF, GenBank or BED with 12 columns."
        )
    if feature.lower() not in ("exon", "cds"):
        raise InputError(
            f"{rows.origin} has no features of type {feature!r}. BED12 has exon and CDS; without "
            "a type, each row is its whole span."
        )
    table = rows.load(
        texts=[first + at for at in (_NAME, _BLOCK_SIZES, _BLOCK_STARTS)],
        numbers=[first + at for at in (_THICK_START, _THICK_STOP, _BLOCK_COUNT)],
    )
    counts = rows.positions(table[first + _BLOCK_COUNT], "number of blocks")
    sizes = _lists(rows, table[first + _BLOCK_SIZES], counts)
    row_of = np.repeat(np.arange(len(counts)), counts)
    starts = spans.starts[row_of] + _lists(rows, table[first + _BLOCK_STARTS], counts)
    stops = starts + sizes
    is_outside = np.bincount(row_of, stops > spans.stops[row_of]) > 0
    rows.require(~is_outside, "a block ends beyond the row's end. Blocks count from its start.")
    if feature.lower() == "cds":
        starts = starts.clip(rows.positions(table[first + _THICK_START], "thick start")[row_of])
        stops = stops.clip(0, rows.positions(table[first + _THICK_STOP], "thick end")[row_of])
    order = np.lexsort([np.where(spans.is_minus[row_of], -starts, starts), row_of])
    order = order[(starts < stops)[order]]
    if not len(order):
        raise InputError(f"{rows.origin} has no {feature}: in every row it is empty.")
    row_of = row_of[order]
    kept_rows, edges = np.unique(row_of, return_index=True)
    record_names, records = distinct(np.array(spans.record_names, object)[spans.records[row_of]])
    return Annotation(
        origin=rows.origin,
        record_names=record_names,
        records=records,
        starts=starts[order],
        stops=stops[order],
        is_minus=spans.is_minus[row_of],
        edges=np.append(edges, len(order)),
        names=["" if name == "." else name for name in table[first + _NAME][kept_rows]],
        phases=spans.phases[kept_rows],
        summits=spans.summits[kept_rows],
    )


def _lists(rows: Rows, cells: NDArray[Any], counts: Offsets) -> Offsets:
    """The numbers of a column of lists such as 10,20,30, one after another."""
    listed = list(map(_LIST.fullmatch, cells.tolist()))
    fault = "columns 11 and 12 must each list as many whole numbers as column 10 says."
    rows.require(np.array(listed, bool), fault)
    lists = np.strings.strip(cells.astype(np.dtypes.StringDType()), ", ")
    rows.require(np.strings.count(lists, ",") + 1 == counts, fault)
    return np.fromstring(",".join(lists.tolist()), np.int64, sep=",")
