import shutil

from harness import SEQDICE, THREADS, peak_megabytes, run, seconds, tenth_of, unpacked_peaks
from support import needs_shared

import seqdice as sd

STREME_SECONDS_THEN = 27

pytestmark = needs_shared


def test_against_streme(request, note, tmp_path):
    """One motif. STREME has no threads."""
    peaks = unpacked_peaks("MafK", tmp_path)
    part = tenth_of(peaks, tmp_path)
    sd.discover_motifs(part, 1)
    ours = seconds(lambda: sd.discover_motifs(peaks, 1, threads=THREADS), rounds=5)
    alone = seconds(lambda: sd.discover_motifs(peaks, 1, threads=1))
    tenth = seconds(lambda: sd.discover_motifs(part, 1, threads=THREADS))
    figure = (
        f"{ours:.2f} s, or {alone:.2f} s on one thread; {ours / tenth:.1f}× the time for a tenth"
    )
    if shutil.which("streme"):
        theirs = seconds(lambda: run("streme", "--text", "--dna", "--nmotifs", 1, "--p", peaks), 1)
        figure += f"; {theirs / ours:.0f}× STREME"
    elif scale := request.getfixturevalue("peer_scale"):
        figure += f"; an estimated {STREME_SECONDS_THEN * scale / ours:.0f}× STREME"
    note("`discover_motifs`, one motif in MafK's 1 Mb", figure)
    peak = peak_megabytes(SEQDICE, "discover", peaks, "-n", 1, "-t", THREADS)
    note("Peak memory of that command", f"{peak:.0f} MB")
