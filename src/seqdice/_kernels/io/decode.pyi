from typing import Literal

from seqdice._kernels.buffers import Bytes, Int64s

_Fault = Literal[
    "blank",
    "letter",
    "long line",
    "no header",
    "no read header",
    "quality",
    "quality length",
    "unfinished read",
]

class Decoder:
    line: int
    spaces: int
    records: int
    length: int
    found: int
    fastq: bool
    fault: _Fault | None
    def __init__(
        self, table: bytes, longest_line: int, resume_after: int | None = None
    ) -> None: ...
    def feed(
        self, text: bytes | memoryview, codes: Bytes, headers: Int64s | None = None
    ) -> tuple[int, bytes]: ...
    def finish(self) -> None: ...

def decode_sequences(
    text: bytes, starts: Int64s, table: bytes, codes: Bytes
) -> tuple[int, int]: ...
def count_in_range(values: Bytes | bytes | memoryview, least: int, most: int) -> int: ...
def find_openings(codes: Bytes, at: int, places: Int64s) -> None: ...
