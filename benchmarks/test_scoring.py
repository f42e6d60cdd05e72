from harness import SEQDICE, THREADS, peak_megabytes
from support import ECOLI

import seqdice as sd


def test_order_5(race, genome, genome_tenth):
    model = sd.MarkovModel.fit(ECOLI, 5)
    scores, counts = race(
        f"`log_likelihood`, `{genome.name}`, order 5",
        lambda threads: model.log_likelihood(genome, threads=threads),
        "our own 6-mer count",
        lambda: sd.count_kmers(genome, 6, threads=THREADS),
        lambda threads: model.log_likelihood(genome_tenth, threads=threads),
    )
    assert len(scores) == counts.records


def test_memory(note, huge_record, tmp_path):
    sd.MarkovModel.fit(ECOLI, 5).save(model := tmp_path / "model.npz")
    peak = peak_megabytes(SEQDICE, "score", huge_record, "--model", model, "-t", THREADS)
    note("Peak memory, `seqdice score`, one line of 3 Gb", f"{peak:.0f} MB")
