import threading

import pytest
from support import LAMBDA

import seqdice as sd
from seqdice import _kernels, machine, parallel


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def set_up(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    for cached in ("_cgroup_memory", "_cgroup_cores"):
        monkeypatch.setattr(machine, cached, getattr(machine, cached).__wrapped__)
    return set_up


def test_a_parent_group_limits_memory_and_cores(cgroups):
    limits = {"job/memory.max": "5000000\n", "job/cpu.max": "50000 100000\n"}
    cgroups("0::/job/step\n", limits | {"job/step/memory.max": "max\n"})
    assert (machine.usable_memory(), machine.usable_cores()) == (5_000_000, 1)
    with pytest.raises(sd.InputError, match="5 MB may be used"):
        sd.MarkovModel.fit(b"ACGT", 11)


def test_version_1_groups(cgroups):
    cgroups("4:memory:/job\n1:cpu,cpuacct:/\n", {"memory/job/memory.limit_in_bytes": "7000\n"})
    assert machine.usable_memory() == 7000


def test_the_memory_limit_is_the_lesser_of_what_is_asked_and_what_there_is(monkeypatch):
    monkeypatch.setattr(machine, "usable_memory", lambda: 3 * 10**9)
    limits = [machine.memory_limit(asked) for asked in (None, 1, 2e9, 10**12)]
    assert limits == [3 * 10**9, 1, 2 * 10**9, 3 * 10**9]
    assert all(type(limit) is int for limit in limits)
    machine.require_memory(2 * 10**9, "A job", 2e9)
    with pytest.raises(sd.InputError, match=r"A job needs 2\.5 GB of memory, and 2\.0 GB may"):
        machine.require_memory(25 * 10**8, "A job", 2e9)


@pytest.mark.parametrize("bad", [0, -1, 1.5, float("inf"), float("nan"), True, "2G"])
def test_a_bad_memory_limit(bad):
    with pytest.raises(sd.InputError, match="max_memory must be a whole number, 1 or more"):
        machine.require_memory(0, "A job", bad)


def test_forcing_a_level(level):
    assert _kernels.byte_counters.__name__.endswith(level)


def test_an_unknown_level(monkeypatch):
    monkeypatch.setenv("SEQDICE_SIMD", "mmx")
    with pytest.raises(sd.InputError, match="portable"):
        sd.count_kmers(b"ACGT", 2)


def test_a_version_1_quota_and_a_soft_limit(cgroups):
    quota = {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "cpu,cpuacct/job/cpu.cfs_quota_us": "80000\n"}
    periods = {name.replace("quota", "period"): "100000\n" for name in quota}
    cgroups("1:cpu,cpuacct:/job\n0::/job\n", quota | periods | {"job/memory.high": "9000\n"})
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 9000)


def test_a_batch_scheduler_limits_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert machine.usable_cores() == 1


def test_one_thread_means_one(cli, tmp_path, write, monkeypatch):
    sd.count_kmers(LAMBDA, 21).save(counts := tmp_path / "counts.npz")
    sd.MarkovModel.fit(LAMBDA, 6, 1).save(model := tmp_path / "model.npz")
    sites, motif = write("ACGTA\nACGAA\nTCGAC\n"), write(">m\nA [9 1]\nC [1 9]\nG [1 1]\nT [1 1]\n")
    monkeypatch.setattr(parallel, "usable_cores", lambda: pytest.fail("took the default"))
    for command in (
        ["count", counts, counts, "-o", tmp_path / "sum.npz"],
        ["maxent", sites, "--score", sites, "--background", model],
        ["scan", motif, LAMBDA, "--background", model],
        ["markov", LAMBDA, "--pseudocount", 1],
        ["cluster", LAMBDA, "-n1"],
    ):
        assert cli(*command, "-t1").returncode == 0


def test_threads_that_cannot_start(cli, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert "does not allow 64 threads" in cli("count", LAMBDA, "-k2", "-t64").stderr
