"""Each benchmark alternates seqdice with its peer, so that both see the same machine."""

import statistics
import time

import pytest
from support import real_data

from bench_data.generate import write_genome

RESULTS = []


@pytest.fixture
def race(benchmark):
    """Time `ours` and `peer` in turn, record the medians, and give both results."""

    def race(job, ours, peer_name, peer, rounds=7):
        times, answers = [], {}

        def run_peer():
            start = time.perf_counter()
            answers["peer"] = peer()
            times.append(time.perf_counter() - start)

        result = benchmark.pedantic(ours, setup=run_peer, rounds=rounds, warmup_rounds=1)
        seconds, peer_seconds = benchmark.stats["median"], statistics.median(times[1:])
        benchmark.extra_info.update(peer=peer_name, peer_median=peer_seconds)
        RESULTS.append(
            f"| {job} | {seconds:.3f} s | {peer_name} | {peer_seconds:.3f} s "
            f"| {peer_seconds / seconds:.1f}× |"
        )
        return result, answers["peer"]

    return race


@pytest.fixture
def note():
    """Record a figure that has no peer."""
    return lambda job, figure: RESULTS.append(f"| {job} | {figure} | | | |")


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        "\n| Job | seqdice | Peer | Its time | Ratio |\n|---|---|---|---|---|"
    )
    terminalreporter.write_line("\n".join(RESULTS))


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    """real250.fa, or else a generated genome of the same size."""
    try:
        return real_data("real250.fa")
    except pytest.skip.Exception:
        with open(path := tmp_path_factory.mktemp("genome") / "generated250.fa", "wb") as file:
            write_genome(file, 250_000_000, records=3)
        return path


@pytest.fixture(scope="session")
def huge_record(tmp_path_factory):
    """One record of 3 Gb on one line."""
    with open(path := tmp_path_factory.mktemp("huge") / "generated3000.fa", "wb") as file:
        write_genome(file, 3_000_000_000, width=0)
    yield path
    path.unlink()
