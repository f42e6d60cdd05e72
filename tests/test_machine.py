import pytest

import seqdice as sd
from seqdice import _kernels, machine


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


def test_forcing_a_level(level):
    assert _kernels.tally.__name__.endswith(level)


def test_an_unknown_level(monkeypatch):
    monkeypatch.setenv("SEQDICE_SIMD", "mmx")
    with pytest.raises(sd.InputError, match="portable"):
        sd.count_kmers(b"ACGT", 2)
