import shutil

from harness import THREADS, run, seconds, tenth_of, unpacked_peaks
from support import SHARED, needs_shared

import seqdice as sd

JASPAR = SHARED / "peaks/JASPAR2024_vertebrates.jaspar.gz"
SEA_SECONDS_THEN = 16

pytestmark = needs_shared


def test_against_sea(request, note, tmp_path):
    """Each side reads its files. SEA has no threads."""
    peaks = unpacked_peaks("ELK1", tmp_path)
    sd.write_motifs(sd.read_motifs(JASPAR), motifs := tmp_path / "jaspar.meme")
    ours = seconds(lambda: sd.enriched_motifs(motifs, peaks, threads=THREADS), rounds=5)
    alone = seconds(lambda: sd.enriched_motifs(motifs, peaks, threads=1))
    figure = f"{ours:.2f} s, or {alone:.2f} s on one thread"
    if shutil.which("sea"):
        theirs = seconds(lambda: run("sea", "--text", "--p", peaks, "--m", motifs))
        figure += f"; {theirs / ours:.0f}× SEA"
    elif scale := request.getfixturevalue("peer_scale"):
        figure += f"; an estimated {SEA_SECONDS_THEN * scale / ours:.0f}× SEA"
    note("`enriched_motifs`, 879 motifs on 1,000 ELK1 peaks", figure)


def test_growth(note, tmp_path):
    motifs = sd.read_motifs(JASPAR)
    peaks = unpacked_peaks("MafK", tmp_path)
    part = tenth_of(peaks, tmp_path)
    whole = seconds(lambda: sd.enriched_motifs(motifs, peaks, threads=THREADS))
    tenth = seconds(lambda: sd.enriched_motifs(motifs, part, threads=THREADS))
    note("The same on MafK's 1 Mb", f"{whole:.2f} s; {whole / tenth:.1f}× the time for a tenth")
