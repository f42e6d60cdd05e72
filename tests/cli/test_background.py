import itertools

import pytest
from support import LAMBDA, plain_count, random_text

import seqdice as sd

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


def test_reading_it_back(cli, tmp_path):
    cli("background", LAMBDA, "-m", 3, "-o", tmp_path / "bg")
    model, fitted = (
        sd.read_background(tmp_path / "bg"),
        sd.MarkovModel.fit(LAMBDA, 3, 0, strand="both"),
    )
    assert model.transitions == pytest.approx(fitted.transitions, rel=1e-3)
    assert model.log_likelihood(b"GATTACA") == pytest.approx(
        fitted.log_likelihood(b"GATTACA"), 1e-4
    )


def test_reading_lower_case_in_any_order(write):
    model = sd.read_background(
        write("tuple frequency\r\nt .4 # most\r\n\r\nc\t1e-1\r\na 0.3\r\ng 0.2")
    )
    assert model.transitions[0] == pytest.approx([0.3, 0.1, 0.2, 0.4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n", "neither a saved model nor"),
        ("H 0.5\nT half\n", "line 2: expected a word and its frequency"),
        ("H 0.5\nT 0.5\nHH 0.5\nHT 0.5\n", "each of the 4 words of length 2"),
        ("H 0.5\nT 0.2\n", "sum to 0.7"),
    ],
)
def test_bad_background_files(write, text, message):
    with pytest.raises(sd.InputError, match=message):
        sd.read_background(write(text))
