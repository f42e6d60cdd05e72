from typing import Literal

import numpy as np
from numpy.typing import NDArray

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
    def feed(self, text: bytes | memoryview, codes: NDArray[np.uint8]) -> tuple[int, bytes]: ...
    def finish(self) -> None: ...

def decode_sequences(
    text: bytes, starts: NDArray[np.int64], table: bytes, codes: NDArray[np.uint8]
) -> tuple[int, int]: ...
def count_letters(codes: NDArray[np.uint8]) -> int: ...
def find_openings(codes: NDArray[np.uint8], at: int, places: NDArray[np.int64]) -> None: ...
