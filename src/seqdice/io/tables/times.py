"""Dates and durations as numbers, in units that do not depend on how they were stored."""

from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.tables.arrow import floats_of, matches, pa, pc

DAYS = "days since 1970-01-01"
SECONDS = "seconds"

ISO_DATE = r"^\d{4}[-/]\d\d[-/]\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?$"
DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d):"
    r"(?P<seconds>[0-5]\d(?:\.\d+)?)$"
)

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def is_time(column: Any) -> bool:
    """Whether a column's type is a date, a timestamp, a duration or a time of day."""
    kinds = (pa.types.is_date, pa.types.is_timestamp, pa.types.is_duration, pa.types.is_time)
    return any(is_kind(column.type) for is_kind in kinds)


def typed_times(column: Any) -> tuple[Floats, str]:
    """The values of a column for which `is_time`, with NaN where it is null; and their unit."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = floats_of(column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64()))
    if pa.types.is_timestamp(column.type):
        return ticks / (_PER_SECOND[column.type.unit] * _SECONDS_IN["days"]), DAYS
    return ticks / _PER_SECOND[column.type.unit], SECONDS


def dates_in_days(text: Any) -> Floats:
    """Days since 1970, from cells that match `ISO_DATE`. A time with no zone is in UTC."""
    text = pc.replace_substring(text, "/", "-")
    if matches(text, r":\d\d.*[-+ZC]").any():  # a zone follows the time
        text = pc.replace_substring_regex(text, " ?(Z|UTC)$", "Z")
        text = pc.replace_substring_regex(text, " ([-+])", r"\1")
        return typed_times(text.cast(pa.timestamp("ns", "UTC")))[0]
    is_fine = matches(text, r"\.\d{7}").any()  # nanoseconds do not reach back to old dates
    return typed_times(text.cast(pa.timestamp("ns" if is_fine else "us")))[0]


def durations_in_seconds(text: Any) -> Floats:
    """Seconds, from cells that match `DURATION`."""
    fields = pc.extract_regex(text, DURATION)
    digits = {unit: pc.utf8_lpad(pc.struct_field(fields, unit), 1, "0") for unit in _SECONDS_IN}
    return np.sum([floats_of(digits[unit]) * _SECONDS_IN[unit] for unit in digits], axis=0)
