import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import LAMBDA, tiny_blocks

import seqdice as sd
from bench_data.generate import write_genome


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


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
