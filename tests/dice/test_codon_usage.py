import gzip
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Data.CodonTable import unambiguous_dna_by_id
from scipy.stats import beta
from support import ECOLI, LAMBDA, each_shared, random_text, tiny_blocks

import seqdice as sd
from seqdice.dice.genetic_codes import CHANGES


def genes(code=1, count=30, length=300):
    table = unambiguous_dna_by_id[code]
    rng = np.random.default_rng(code)
    bodies = rng.choice(list(table.forward_table), (count, length))
    return {f"g{n}": "".join(body) + table.stop_codons[0] for n, body in enumerate(bodies)}


def assert_equals_plain_count(table, records, code=1, level=0.95):
    meanings = unambiguous_dna_by_id[code].forward_table
    seen = Counter(text[at : at + 3] for text in records.values() for at in range(0, len(text), 3))
    assert len(set(table["codon"])) == 64
    for at, codon in enumerate(table["codon"]):
        family = [other for other in table["codon"] if meanings.get(other) == meanings.get(codon)]
        n = seen[codon]
        total = sum(seen[other] for other in family)
        assert (table["amino_acid"][at], table["count"][at]) == (meanings.get(codon, "*"), n)
        expected = [1, 1, 1] if total else [np.nan] * 3
        if total and len(family) > 1:
            tails = [(1 - level) / 2, (1 + level) / 2]
            expected = [n / total, *beta.ppf(tails, n + 1, total - n + len(family) - 1)]
        found = [table[name][at] for name in ("frequency", "ci_low", "ci_high")]
        np.testing.assert_allclose(found, expected)


def test_every_genetic_code():
    assert CHANGES.keys() == unambiguous_dna_by_id.keys()
    for code in CHANGES:
        assert_equals_plain_count(
            sd.codon_usage(genes(code, 3), code, 0.9), genes(code, 3), code, 0.9
        )


@pytest.mark.parametrize("block_size", [1, 2, 7, 64])
def test_blocks_change_neither_counts_nor_which_stops_are_inside(block_size, write, caplog):
    records = genes(count=9, length=9) | {"none": "", "odd": "ATGNNNAAATAAGC", "Sec": "TGAAAATAA"}
    path = write("".join(f">{name}\n{text}\n" for name, text in records.items()))
    with tiny_blocks(block_size, 100), ThreadPoolExecutor(2) as executor:
        assert_equals_plain_count(sd.codon_usage(path), records)
        assert_equals_plain_count(sd.codon_usage(path, executor=executor), records)
    assert caplog.text.count("inside 1 of 12 records ('Sec')") == 2


def test_an_amino_acid_that_never_occurs_has_no_frequency():
    assert_equals_plain_count(sd.codon_usage(b"augAAAuaa"), {"gene": "ATGAAATAA"})


@each_shared("annotated/*.gb.gz")
def test_real_genes_pass_in_frame_only(path):
    with gzip.open(path, "rt") as file:
        record = SeqIO.read(file, "genbank")
    coding = [str(each.extract(record.seq)) for each in record.features if each.type == "CDS"]
    records = {f"g{n}": text for n, text in enumerate(coding)}
    assert_equals_plain_count(sd.codon_usage(records, 11), records, 11)
    for shift in 1, 2:
        with pytest.raises(sd.InputError, match=r"\)\. Each record must be one coding sequence"):
            sd.codon_usage({name: text[shift:] for name, text in records.items()})


def test_a_few_pseudogenes_pass(caplog):
    records = genes() | {f"pseudo{n}": random_text(900, seed=n) for n in range(3)}
    assert_equals_plain_count(sd.codon_usage(records), records)
    assert "inside 3 of 33 records" in caplog.text


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (LAMBDA, {}, "stop codons inside 1 of 1 .* --feature CDS"),
        (LAMBDA, {"genetic_code": 4}, "stop codons inside"),
        (ECOLI, {"genetic_code": 28}, "4,938,920 letters, too many for a gene"),
        (genes(4), {}, r"commonest is TGA.*These fit: 3, 4, 5"),
        (genes(6), {}, r"These fit: 6, 29, 30;"),
        (b"NNNAC", {}, "no valid codon"),
        (b"ATG", {"genetic_code": 7}, "no genetic code 7"),
        (b"ATG", {"level": 95}, "level"),
    ],
)
def test_refusals(source, settings, message):
    with pytest.raises(sd.InputError, match=message):
        sd.codon_usage(source, **settings)


def test_the_command(cli, write):
    path = write(">a\nATGTGATGGTGATAA\n")
    assert "--genetic-code" in cli("codons", path).stderr
    lines = cli("codons", path, "--genetic-code", 4).stdout.splitlines()
    assert lines[0].split() == ["codon", "amino_acid", "count", "frequency", "ci_low", "ci_high"]
    result = cli("codons", path, "--genetic-code", 4, "--level", 0.5, "--json")
    rows = {row["codon"]: row for row in json.loads(result.stdout)}
    assert rows["TGA"]["ci_low"] == pytest.approx(beta.ppf(0.25, 3, 2))
    assert rows["AAA"]["frequency"] is None
