"""Write the simulated inputs of the guides: python bench_data/examples.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

import seqdice as sd

ECOLI = Path(__file__).with_name("ecoli536.fa.gz")
LETTERS = np.frombuffer(b"ACGT", np.uint8)
# Consensus sites of three families of transcription factors. The peaks have the first two.
KNOWN = {"CRE": "TGACGTCA", "CCAAT-box": "AGCCAATCAG", "E-box": "GCCACGTGGC"}


def mutated(letters, rate, rng):
    """With another base at about this share of the positions."""
    shifts = rng.integers(1, 4, letters.shape) * (rng.random(letters.shape) < rate)
    return LETTERS[(LETTERS.searchsorted(letters) + shifts) % 4]


def as_letters(text):
    return np.frombuffer(text.encode(), np.uint8)


def write_reads(folder, genome, rng):
    """A diploid of 200 kb, 1% heterozygous, at 50×; and a flawed assembly of one haplotype."""
    first = genome[:200_000]
    haplotypes = np.stack([first, mutated(first, 0.01, rng)])
    count, length = 66_667, 150
    starts = rng.integers(len(first) - length, size=(count, 1))
    reads = haplotypes[rng.integers(2, size=(count, 1)), starts + np.arange(length)]
    sd.write_fasta(list(map(bytes, mutated(reads, 0.003, rng))), folder / "reads.fa")
    assembly = mutated(first, 1e-4, rng)
    contigs = {"contig1": bytes(assembly[:120_000]), "contig2": bytes(assembly[130_000:])}
    sd.write_fasta(contigs, folder / "assembly.fa")


def write_peaks(folder, genome, rng):
    """300 peaks, of which 60% have a CRE near their summit and 30% a CCAAT box."""
    chromosome = genome[:600_000].copy()
    summits = np.arange(1000, len(chromosome), 2000)
    for name, share, offsets in ("CCAAT-box", 0.3, (-45, 35)), ("CRE", 0.6, (-14, 6)):
        for summit in summits[rng.random(len(summits)) < share]:
            site, start = (
                mutated(as_letters(KNOWN[name]), 0.05, rng),
                summit + rng.integers(*offsets),
            )
            chromosome[start : start + len(site)] = site
    sd.write_fasta({"chr1": bytes(chromosome)}, folder / "genome.fa")
    (folder / "peaks.bed").write_text("".join(f"chr1\t{at - 50}\t{at + 50}\n" for at in summits))
    known = []
    for name, consensus in KNOWN.items():
        sites = mutated(np.tile(as_letters(consensus), (100, 1)), 0.05, rng)
        known.append(sd.Profile(sd.Profile.fit(list(map(bytes, sites))).probabilities, name))
    sd.write_motifs(known, folder / "known.meme")


def write_assay(folder, rng):
    """A signal of 4 + 2.5 · dose with a scatter of 3%; the unknowns' doses are 3, 40 and 150."""

    def signal(dose):
        return (4 + 2.5 * dose) + 0.075 * dose * rng.normal()

    rows = (f"{dose},{signal(dose):.2f}\n" for dose in np.repeat([1, 2, 5, 10, 20, 50, 100], 3))
    (folder / "standards.csv").write_text("dose,signal\n" + "".join(rows))
    rows = (f"{name},{signal(dose):.2f}\n" for name, dose in {"A": 3, "B": 40, "C": 150}.items())
    (folder / "unknowns.csv").write_text("sample,signal\n" + "".join(rows))


def write_examples(folder):
    folder.mkdir(exist_ok=True)
    ((_, text),) = sd.read_sequences(ECOLI)
    genome = as_letters(text)
    write_reads(folder, genome, np.random.default_rng(1))
    write_peaks(folder, genome, np.random.default_rng(2))
    write_assay(folder, np.random.default_rng(3))


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]))
