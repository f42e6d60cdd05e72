"""--regions, --region-width and --feature, in every command."""

import pytest
from support import random_text

import seqdice as sd

GENOME = random_text(600)
PEAKS = [(300, 400), (50, 150), (95, 195)]


@pytest.fixture
def files(write, tmp_path):
    for name, letters in [("at", [0.4, 0.1, 0.1, 0.4]), ("gc", [0.1, 0.4, 0.4, 0.1])]:
        sd.MarkovModel([letters]).save(tmp_path / f"{name}.npz")
    sd.Profile.fit([b"GATC"]).save(tmp_path / "motif.npz")
    write(f">1\n{GENOME}\n", "genome.fa")
    write("".join(f"chr1\t{start}\t{stop}\n" for start, stop in PEAKS), "peaks.bed")
    write("".join(f">1:{a}-{b}\n{GENOME[a:b]}\n" for a, b in PEAKS), "peaks.fa")


@pytest.fixture
def run(files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: cli(*line.split())


@pytest.mark.parametrize(
    "command",
    [
        "count {} -k 2",
        "matrix {} -k 1",
        "markov {} -m 1",
        "background {}",
        "words {} -k 2",
        "shuffle {} -k 2 --seed 1",
        "cluster {} -n 2 -m 0",
        "score {} --model at.npz",
        "profile {} --format meme",
        "scan motif.npz {} -p 0.01 --genome-coordinates",
        "matrix {} -k 1 --window 30 --genome-coordinates",
        "segment {} --model at.npz gc.npz --mean-length 9 --genome-coordinates",
    ],
)
def test_regions_equal_their_fasta(command, run):
    result = run(command.format("genome.fa --regions peaks.bed"))
    assert result.returncode == 0, result.stderr
    assert result.stdout == run(command.format("peaks.fa")).stdout


@pytest.mark.parametrize("command", ["score -o", "segment --posterior"])
def test_bedgraph_is_sorted_and_has_each_position_once(command, run, tmp_path):
    run(f"{command} out.bedGraph genome.fa --regions peaks.bed --window 30 --model at.npz gc.npz")
    rows = [line.split() for line in (tmp_path / "out.bedGraph").read_text().splitlines()]
    positions = [at for _, start, stop, _ in rows for at in range(int(start), int(stop))]
    assert positions == [*range(50, 195), *range(300, 400)]


def test_a_pipe_is_scanned(files, spawn, tmp_path):
    peaks = tmp_path / "peaks.bed"
    process = spawn("scan", tmp_path / "motif.npz", "-", "--regions", peaks, "-p", 0.01, "--bed")
    output, _ = process.communicate((tmp_path / "genome.fa").read_bytes())
    rows = [line.split() for line in output.decode().splitlines()]
    assert {GENOME[int(row[1]) : int(row[2])] for row in rows} == {"GATC"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("count genome.fa -k 1 --region-width 5", "needs --regions or --feature"),
        ("count at.npz --regions peaks.bed", "regions need sequences"),
        ("count - -k 1 --regions -", "cannot hold both"),
        ("count - -k 1 --feature CDS", "need files"),
        ("scan motif.npz genome.fa --regions peaks.bed -o peaks.bed", "also an input"),
        ("segment genome.fa --regions peaks.bed --posterior peaks.bed", "also an input"),
        ("score peaks.fa --model at.npz --genome-coordinates", "without --window"),
    ],
)
def test_nonsense_is_refused(command, message, run):
    result = run(command)
    assert result.returncode
    assert message in result.stderr


def spliced_rows(*names):
    return "".join(f"1\t0\t20\t{name}\t0\t+\t0\t20\t0\t2\t5,5\t0,15\n" for name in names)


def test_spliced_features_of_one_name_stay_apart(run, write):
    write(spliced_rows("g", "g", "g_2", "1"), "genes.bed")
    result = run(
        "score genome.fa --regions genes.bed --feature exon --model at.npz gc.npz --window 10"
    )
    assert [row.split()[0] for row in result.stdout.splitlines()] == ["1_2", "g", "g_2", "g_3"]


@pytest.mark.parametrize(
    ("command", "notes"),
    [
        ("segment {} --model at.npz gc.npz --posterior p.bedGraph", 1),
        ("segment {} -n 2 --seed 1", 1),
        ("score {} --model at.npz gc.npz --window 10", 1),
        ("scan motif.npz {} --bed", 1),
        ("scan motif.npz {} --bed --no-genome-coordinates", 0),
        ("matrix {} -k 1", 0),
    ],
)
def test_positions_within_spliced_features_are_noted_once(command, notes, run, write):
    whole = "1\t0\t20\tw\t0\t+\t0\t20\t0\t1\t20\t0\n"
    write(spliced_rows("a", "b") + whole + "absent" + spliced_rows("c"), "genes.bed")
    result = run(command.format("genome.fa --regions genes.bed --feature exon"))
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Spliced features, 2 in all") == notes
