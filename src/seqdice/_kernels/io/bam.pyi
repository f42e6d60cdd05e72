from typing import TypedDict

from seqdice._kernels.buffers import Bytes, Int64s

class _Survey(TypedDict):
    end: int
    records: int
    reads: int
    bases: int
    name_bytes: int
    clipped: int
    is_damaged: bool
    lacks_sequence: bool

def survey_records(data: Bytes) -> _Survey: ...
def unpack_reads(data: Bytes, text: bytearray, starts: Int64s, names: bytearray) -> None: ...
