"""The cores and memory that this process may use, which a container or a scheduler may limit."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path

from seqdice.errors import InputError

_MEMBERSHIP = Path("/proc/self/cgroup")
_MAPPED = Path("/proc/self/statm")  # in pages, first
_CGROUPS = Path("/sys/fs/cgroup")


def _cgroup_settings(controller: str, name: str) -> Iterator[list[str]]:
    """The fields of the file `name`, in our control group and in each group above it.

    In version 2 of control groups, `controller` is "".
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                our_folder = Path(group.lstrip("/"))
                shared = _CGROUPS / controllers  # such as cpu,cpuacct
                mount = shared if shared.is_dir() else _CGROUPS / controller
                for folder in (our_folder, *our_folder.parents):
                    with suppress(OSError):
                        yield (mount / folder / name).read_text().split()


@cache
def _cgroup_cores() -> float:
    """The cores that the control groups allow, each as a quota of time in every period."""
    quotas = _cgroup_settings("cpu", "cpu.cfs_quota_us")
    periods = _cgroup_settings("cpu", "cpu.cfs_period_us")
    version_1 = [quota + period for quota, period in zip(quotas, periods, strict=False)]
    limits = [*_cgroup_settings("", "cpu.max"), *version_1]
    # A quota of "max" or −1 stands for no limit.
    cores = [int(quota) / int(period) for quota, period in limits if quota.isdecimal()]
    return min(cores, default=math.inf)


@cache
def _cgroup_memory() -> float:
    """The bytes that the control groups allow."""
    limits = [
        *_cgroup_settings("", "memory.max"),
        *_cgroup_settings("", "memory.high"),  # beyond it, the process is slowed to a crawl
        *_cgroup_settings("memory", "memory.limit_in_bytes"),
    ]
    return min((int(limit) for (limit,) in limits if limit != "max"), default=math.inf)


def _granted(*variables: str) -> float:
    """The least of what a batch scheduler has granted through these variables."""
    values = (os.environ.get(name, "") for name in variables)
    return min((int(text) for text in values if text.isdecimal() and int(text)), default=math.inf)


def usable_cores() -> int:
    """The fewest cores that the affinity mask, the control group and SLURM, SGE or LSF allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = _granted("SLURM_CPUS_PER_TASK", "NSLOTS", "LSB_DJOB_NUMPROC")
    return math.ceil(min(cores or 1, _cgroup_cores(), granted))


def usable_memory() -> int:
    """The fewest bytes that the machine, the control group, SLURM and ``ulimit`` allow."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    granted = _granted("SLURM_MEM_PER_NODE") * 2**20
    return int(min(physical, _cgroup_memory(), granted, *(size for size in limits if size > 0)))


def unmapped_memory() -> float:
    """The addresses that ``ulimit -v`` still allows, in bytes. Unused memory takes them too."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit <= 0 or not _MAPPED.exists():
        return math.inf
    return limit - int(_MAPPED.read_text().split()[0]) * resource.getpagesize()


def memory_limit(max_memory: float | None) -> int:
    """The bytes that a job may use: `max_memory`, if that is given and the process can have it.

    It must be a whole number of 1 or more, and may be written as a float such as 2e9.
    """
    if max_memory is None:
        return usable_memory()
    if isinstance(max_memory, float) and max_memory.is_integer():
        max_memory = int(max_memory)
    if not isinstance(max_memory, Integral) or isinstance(max_memory, bool) or max_memory < 1:
        raise InputError(f"max_memory must be a whole number, 1 or more; got {max_memory!r}.")
    return min(int(max_memory), usable_memory())


def require_memory(needed: int, what: str, max_memory: float | None = None) -> None:
    """Refuse a job that needs more bytes than `memory_limit` allows. `what` begins the message."""
    limit = memory_limit(max_memory)
    if needed > limit:
        raise InputError(
            f"{what} needs {_in_units(needed)} of memory, and {_in_units(limit)} may be used."
        )


def _in_units(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"
