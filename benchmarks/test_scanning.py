from pathlib import Path

import numpy as np
import pytest
from harness import SEQDICE, THREADS, optional_module, peak_megabytes, seconds, tenth_of

import seqdice as sd

MOTIFS = [
    sd.Profile(own, f"m{n}")
    for n, own in enumerate(sd.Dirichlet([[0.5] * 4] * 15).sample(20, rng=0) * 0.96 + 0.01)
]


def lightmotif_hits(lightmotif, path):
    """Its two strands and 20 motifs share one encoding. It has no threads of its own."""
    text = "".join(path.read_text().splitlines()[1:])
    striped, hits = lightmotif.stripe(text), 0
    for motif in MOTIFS:
        scores = dict(zip("ACGT", np.log2(4 * motif.probabilities).T.tolist(), strict=True))
        matrix = lightmotif.ScoringMatrix(scores | {"N": [-np.inf] * 15})
        for own in (matrix, matrix.reverse_complement()):
            hits += len(list(lightmotif.scan(own, striped, threshold=own.score(1e-5))))
    return hits


def test_20_motifs(race, chr20, tmp_path):
    lightmotif, tenth = optional_module("lightmotif"), tenth_of(chr20, tmp_path)
    ours, theirs = race(
        "`scan`, 20 motifs of 15 columns, chr20, p = 1e-5",
        lambda threads: sd.scan(MOTIFS, chr20, 1e-5, "uniform", threads=threads),
        "lightmotif",
        lightmotif and (lambda: lightmotif_hits(lightmotif, chr20)),
        lambda threads: sd.scan(MOTIFS, tenth, 1e-5, "uniform", threads=threads),
    )
    assert len(ours) == pytest.approx(theirs, rel=0.05)  # its thresholds come from a coarser grid


def test_memory(note, chr20, tmp_path):
    sd.write_motifs(MOTIFS, motifs := tmp_path / "motifs.meme")
    peak = peak_megabytes(
        SEQDICE, "scan", motifs, chr20, "-p", 0.005, "--background=uniform", "-t", THREADS
    )
    note("Peak memory, the same scan at p = 0.005, about 12 million hits", f"{peak:.0f} MB")


@pytest.mark.filterwarnings("ignore::seqdice.InputWarning")  # the shortest can have no hit
def test_preparing_a_collection(note):
    rng = np.random.default_rng(0)
    widths = 5 + rng.negative_binomial(3, 0.37, 879)  # about those of JASPAR's vertebrate motifs
    motifs = [sd.Profile(rng.dirichlet([0.3] * 4, width) * 0.96 + 0.01) for width in widths]
    phage = Path(__file__).parents[1] / "bench_data/lambda.fa.gz"
    taken = seconds(lambda: sd.scan(motifs, phage, threads=THREADS))
    note("`scan`, 879 motifs, lambda: nearly all preparation", f"{taken:.2f} s")
