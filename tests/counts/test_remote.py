import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import LAMBDA, random_text, tiny_blocks

import seqdice as sd
from bench_data.generate import write_genome
from seqdice.alphabet import DNA
from seqdice.counts import remote as cluster
from seqdice.counts.local import CountingPlan
from seqdice.counts.sorted.storage import Budget
from seqdice.words import Words


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    with open(path := tmp_path_factory.mktemp("cluster") / "genome.fa", "wb") as file:
        write_genome(file, 600_000, records=2)
    return path


@pytest.fixture(autouse=True)
def small_ranges():
    with tiny_blocks(1 << 19, 100_000):
        yield


@pytest.mark.parametrize("k", [4, 10, 21])
def test_counts_on_dask(client, genome, tmp_path, k):
    counts = sd.count_kmers(
        [genome, LAMBDA], k, strand="canonical", executor=client.get_executor(), temp_dir=tmp_path
    )
    local = sd.count_kmers([genome, LAMBDA], k, strand="canonical")
    assert (counts, counts.records, counts.skipped) == (local, 3, local.skipped)
    del counts
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("k", "alphabet"), [(31, "dna"), (12, "protein")])
def test_histograms_and_frequent_words_on_dask(client, genome, tmp_path, k, alphabet):
    files = [genome, LAMBDA, LAMBDA]
    on_dask = {"executor": client.get_executor(), "temp_dir": tmp_path}
    local = sd.count_kmers(files, k, alphabet)
    histogram = sd.kmer_histogram(files, k, alphabet, "forward", **on_dask)
    assert histogram.to_pandas().equals(local.histogram().to_pandas())
    assert not list(tmp_path.iterdir())
    assert sd.count_kmers(files, k, alphabet, min_count=2, **on_dask) == local.at_least(2)


def test_killing_a_worker_midway(client, genome, tmp_path):
    killed = []

    def kill_a_busy_worker(pids=client.run(os.getpid)):  # noqa: B008
        while not (
            list(tmp_path.glob("*/*"))
            and (busy := [w for w, tasks in client.processing().items() if tasks])
        ):
            time.sleep(0.005)
        os.kill(pids[busy[0]], signal.SIGKILL)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    counts = sd.count_kmers(genome, 31, executor=client.get_executor(), temp_dir=tmp_path)
    assert killed
    assert killed[0] not in client.scheduler_info()["workers"]
    assert counts == sd.count_kmers(genome, 31)


def test_commands_on_dask(client, cli, genome, write):
    rng = np.random.default_rng(0)
    frames = [
        {"x": rng.integers(5, size=50), "g": [g, "z"] * 25, "y": rng.normal(size=50)} for g in "abc"
    ]
    tables = [write(pd.DataFrame(frame).to_csv(index=False)) for frame in frames]
    for command in (
        ["markov", genome],
        ["count", genome, "-k3"],
        ["fit", *tables, "y ~ scale(x) + g"],
    ):
        remote = cli(*command, "--scheduler", client.scheduler.address)
        assert (remote.returncode, remote.stdout) == (0, cli(*command).stdout)


def test_any_executor_and_its_errors(genome, write, tmp_path):
    (folder := tmp_path / "shared").mkdir()
    with ThreadPoolExecutor(2) as executor:
        assert sd.count_kmers(genome, 25, max_memory=10**6, executor=executor) == sd.count_kmers(
            genome, 25
        )
        with pytest.raises(sd.InputError, match="line 10003: 'E'"):
            sd.count_kmers(
                write(genome.read_bytes() + b"E"), 21, executor=executor, temp_dir=folder
            )
        with pytest.raises(sd.InputError, match="needs files"):
            sd.count_kmers(b"ACGT", 2, executor=executor)
    assert not list(folder.iterdir())


def test_a_client_as_the_executor_and_a_file_given_twice(client, genome, tmp_path):
    for k in (10, 21):
        twice = sd.count_kmers([genome, genome], k, executor=client, temp_dir=tmp_path)
        assert twice == sd.count_kmers([genome, genome], k)


def test_the_budget_follows_a_workers_limit(client):
    job = CountingPlan(Words(21, DNA), Budget(10**15, None))
    limit = max(worker["memory_limit"] for worker in client.scheduler_info()["workers"].values())
    assert 0 < client.submit(cluster._within_worker, job).result().budget.memory < 0.6 * limit


def test_waiting_for_a_worker_is_said(monkeypatch, caplog):
    monkeypatch.setattr("seqdice.parallel._PATIENCE", 0.01)
    with ThreadPoolExecutor(1) as executor:
        executor.submit(time.sleep, 0.3)
        assert sd.count_kmers(LAMBDA, 1, executor=executor).total == 48502
    assert "waiting for one" in caplog.text


def test_a_descriptor_is_no_file_for_workers():
    with LAMBDA.open("rb") as file, ThreadPoolExecutor(1) as executor:
        sources = [f"/dev/fd/{file.fileno()}", LAMBDA]
        with pytest.raises(sd.InputError, match="needs files"):
            sd.count_kmers(sources, 2, executor=executor)


@pytest.fixture(scope="module")
def files(genome, tmp_path_factory):
    """A file that is cut into shares, one of reads that is not, and an empty one."""
    folder = tmp_path_factory.mktemp("files")
    reads = "".join(f"@r{n}\n{random_text(80, seed=n)}\n+\n{'I' * 80}\n" for n in range(50))
    (folder / "reads.fq").write_text(reads)
    (folder / "empty.fa").write_text("")
    return [genome, folder / "empty.fa", folder / "reads.fq", LAMBDA]


MODELS = {"lambda": sd.MarkovModel.fit(LAMBDA, 3), "even": sd.Die([0.25] * 4)}
MOTIFS = [sd.Profile.fit([b"GCTGGCGCAG", b"GCTGGTGGAA"]), sd.Profile.fit([b"TATAAT", b"TATGAT"])]


def matrix_table(*arguments, **options):
    return sd.Table.joined(sd.kmer_matrix(*arguments, **options).tables())


@pytest.mark.parametrize(
    "job",
    [
        partial(matrix_table, k=3, strand="canonical"),
        partial(matrix_table, k=15, window=250_000, step=120_000),
        partial(matrix_table, k=2, by_file=True),
        partial(sd.classify, models=MODELS),
        partial(sd.log_odds, model=MODELS["lambda"], other=MODELS["even"], window=7000),
        partial(sd.exceptional_words, k=5),
        partial(sd.scan, MOTIFS, p=1e-3),
        partial(sd.scan, MOTIFS, p=1e-3, background=MODELS["lambda"]),
        lambda source, **options: sd.Table(n=sd.Die.fit(source, k=3, **options).counts),
    ],
    ids=[
        "records",
        "windows",
        "files",
        "classify",
        "odds",
        "words",
        "scan",
        "background",
        "codons",
    ],
)
def test_every_job_on_dask_equals_the_local_one(client, files, job):
    calls = []
    remote = job(
        iter(files), executor=client.get_executor(), progress=lambda *call: calls.append(call)
    )
    local = job(files)
    assert remote.columns == local.columns
    assert len(local) > 0
    for name in local:
        np.testing.assert_array_equal(remote[name], local[name])
    assert calls[-1] == (sum(path.stat().st_size for path in files),) * 2


def test_jobs_on_several_samples_on_dask(client, genome):
    samples = {"both": [genome, LAMBDA], "lambda": LAMBDA}
    on_dask = {"executor": client.get_executor()}
    phage = sd.count_kmers(LAMBDA, 21, strand="canonical")

    shared = sd.combine_kmers(samples, "intersection", 21, strand="canonical", **on_dask)
    assert b"".join(shared.lines()) == b"".join(phage.lines())
    pairs = sd.compare_kmers(samples, 21, **on_dask)
    assert pairs["shared"].tolist() == [phage.distinct]
    remote = sd.assembly_quality([genome, LAMBDA], [genome, genome], 21, min_reliable=2, **on_dask)
    local = sd.assembly_quality([genome, LAMBDA], [genome, genome], 21, min_reliable=2)
    assert (remote.qv, remote.completeness) == (local.qv, 1)


def test_the_other_commands_on_dask(client, cli, files, tmp_path):
    MODELS["lambda"].save(model := tmp_path / "lambda.npz")
    sd.write_motifs(MOTIFS, motifs := tmp_path / "motifs.meme")
    for command in (
        ["matrix", *files, "-k2", "--window", 90_000],
        ["scan", motifs, *files, "-p", 1e-3],
        ["score", *files, "--model", model, model],
        ["words", *files, "-k4"],
        ["background", *files, "-m1"],
        ["cluster", *files, "-n2", "-m1"],
    ):
        remote = cli(*command, "--scheduler", client.scheduler.address)
        assert (remote.returncode, remote.stdout) == (0, cli(*command).stdout)


def test_what_cannot_use_an_executor_says_so():
    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(sd.InputError, match="cannot use an executor"):
            sd.HMM.fit(sd.Sequences(LAMBDA, executor=executor))
        with pytest.raises(sd.InputError, match="needs files"):
            sd.scan(MOTIFS, sd.shuffle(LAMBDA, 1), executor=executor)
