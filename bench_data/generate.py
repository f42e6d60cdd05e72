"""Write a seeded genome to standard output, with repeats in lower case and runs of N."""

import argparse
import sys
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

LETTERS = np.frombuffer(b"AAACCGGTTT", np.uint8)  # 40% GC
LOWER = 0x20
CHUNK = 1 << 22


def bases(length: int, rng: np.random.Generator, families: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Independent letters, a quarter of them overwritten by diverged copies of `families`."""

    def draw(size: int | tuple[int, ...]) -> NDArray[np.uint8]:
        return LETTERS[rng.integers(len(LETTERS), size=size, dtype=np.uint8)]

    width = families.shape[1]
    slots = draw((length // width + 1, width))
    chosen = np.flatnonzero(rng.random(len(slots)) < 0.25)
    copies = families[rng.integers(len(families), size=len(chosen))]
    mutated = rng.integers(10, size=copies.shape, dtype=np.uint8) == 0
    slots[chosen] = np.where(mutated, draw(copies.shape), copies) | LOWER

    text = slots.ravel()[:length]
    for start in rng.integers(length, size=length // 20_000):
        tandem = text[start : start + rng.integers(20, 100)]
        tandem[:] = np.resize(draw(rng.integers(1, 7)), len(tandem)) | LOWER
    for start in rng.integers(length, size=1 + length // 1_000_000):
        text[start : start + rng.integers(1, 2 + min(length // 50, 20_000))] = ord("N")
    return text


def chunks(length: int, records: int, width: int, seed: int) -> Iterator[bytes]:
    rng = np.random.default_rng(seed)
    families = rng.choice(LETTERS, size=(50, 300))
    step = CHUNK // width * width if width else CHUNK
    for record in range(records):
        yield f">chr{record + 1} seed={seed}\n".encode()
        size = length // records + (record < length % records)
        for start in range(0, size, step):
            text = bases(min(step, size - start), rng, families)
            if width:
                text = np.insert(text, np.arange(width, len(text), width), ord("\n"))
            yield text.tobytes() + b"\n" * bool(width or start + step >= size)


def write_genome(
    file: BinaryIO, length: int, records: int = 1, width: int = 60, seed: int = 0
) -> None:
    file.writelines(chunks(length, records, width, seed))


def write_reads(file: BinaryIO, length: int, depth: int, seed: int = 0) -> None:
    """FASTQ reads of 150 bases from both strands of a genome, with 0.5% of the bases redrawn."""
    rng, width = np.random.default_rng(seed), 150
    text = b"".join(list(chunks(length, 1, 0, seed))[1:]).upper().strip()
    strands = np.frombuffer(
        text + text[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")), np.uint8
    )
    windows = np.lib.stride_tricks.sliding_window_view(strands, width)
    record = np.frombuffer(b"@read\n" + b"N" * width + b"\n+\n" + b"I" * width + b"\n", np.uint8)
    for _ in range(depth):
        reads = windows[rng.integers(len(windows), size=length // width)]
        errors = rng.integers(reads.size, size=reads.size // 200)
        reads.flat[errors] = rng.choice(LETTERS, len(errors))
        records = np.tile(record, (len(reads), 1))
        records[:, 6 : 6 + width] = reads
        file.write(records.data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("length", type=float, help="bases in all, such as 3e9")
    parser.add_argument("--records", type=int, default=1)
    parser.add_argument("--width", type=int, default=60, help="of a line; 0 for one line a record")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    write_genome(sys.stdout.buffer, int(args.length), args.records, args.width, args.seed)
