"""Any source as names and plain text."""

from collections.abc import Generator
from typing import Unpack

import numpy as np

from seqdice.alphabet import PROTEIN, Alphabet
from seqdice.io.sequences.blocks import BREAK, Block, Coding
from seqdice.io.sequences.generated import Records
from seqdice.io.sequences.options import LocalOptions, lists_options
from seqdice.io.sequences.records import whole_records
from seqdice.io.sequences.source import Sequences, Source
from seqdice.parallel import Workers


@lists_options
def read_sequences(
    source: Source, alphabet: str | Alphabet | None = None, **options: Unpack[LocalOptions]
) -> Records:
    """Read the records of any source, one at a time, in upper case.

    An ambiguous letter becomes N, and so does a masked one with `skip_masked`. That is X in
    protein, and ``?`` in an alphabet of your own. Gaps and stops stay as they are.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA, which spells U as T.
    skip_masked, threads, max_memory, progress
        As for `Sequences`.

    Returns
    -------
    Records
        An iterator of (name, sequence) pairs, which is also a source for any function.

    Examples
    --------
    >>> dict(read_sequences({"a": "gatRYaca", "b": "AC-U"}))
    {'a': 'GATNNACA', 'b': 'AC-T'}
    """
    sequences = Sequences(source, alphabet, **options)
    sequences.inputs.stored_size()  # a missing file fails now, not at the first record
    return Records(_plain_blocks(sequences), Coding(sequences.alphabet))


def _plain_blocks(sequences: Sequences) -> Generator[Block, None, None]:
    alphabet = sequences.alphabet
    unknown = "N" if alphabet.has_strands else "X" if alphabet == PROTEIN else "?"
    plain_code = np.arange(256, dtype=np.uint8)
    plain_code[[BREAK + byte for byte in range(BREAK) if chr(byte).isalpha()]] = BREAK + ord(
        unknown
    )

    def plain(block: Block) -> Block:
        return Block(plain_code.take(block.codes), block.lead, block.name_lines)

    with Workers(sequences.threads) as workers:
        blocks = sequences.not_empty(sequences.map_blocks(plain, sequences.coding(), workers))
        if sequences.max_memory is not None:  # Records knows only the default limit
            blocks = whole_records(blocks, sequences.max_memory)
        yield from blocks
