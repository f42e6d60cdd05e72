import itertools

import pytest
from support import plain_count, random_text

SEQUENCES = [random_text(300, "AAACCGTTtN", seed) for seed in range(3)]


def formula(order, letters, strand, pseudo):
    for length in range(1, order + 2):
        yield f"# order {length - 1}"
        counts = plain_count(SEQUENCES, length, letters, strand)
        for word in map("".join, itertools.product(letters, repeat=length)):
            share = (counts[word] + pseudo / len(letters) ** length) / (counts.total() + pseudo)
            yield f"{word} {share:9.3e}"


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ([], (0, "ACGT", "both", 0.1)),
        (["-m", 4], (4, "ACGT", "both", 0.1)),
        (["-m", 3, "-norc", "-pseudo", 7], (3, "ACGT", "forward", 7)),
        (["-m", 1, "--alphabet", "protein"], (1, "ACDEFGHIKLMNPQRSTVWY", "forward", 0.1)),
    ],
)
def test_against_the_formula(cli, write, options, settings):
    path = write("".join(f">s\n{sequence}\n" for sequence in SEQUENCES))
    assert cli("background", path, *options).stdout.splitlines()[2:] == list(formula(*settings))
