"""The cores and memory that this process may use, which a container or a scheduler may limit."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from seqdice.errors import InputError

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def _cgroup_settings(controller: str, name: str) -> Iterator[list[str]]:
    """A setting of our control group and of each above it. Version 2 has no controller name."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    with suppress(OSError):
                        yield (_CGROUPS / controller / folder / name).read_text().split()


@cache
def _cgroup_cores() -> float:
    quotas = _cgroup_settings("", "cpu.max")
    return min((int(q) / int(period) for q, period in quotas if q != "max"), default=math.inf)


@cache
def _cgroup_memory() -> float:
    limits = [
        *_cgroup_settings("", "memory.max"),
        *_cgroup_settings("memory", "memory.limit_in_bytes"),
    ]
    return min((int(limit) for (limit,) in limits if limit != "max"), default=math.inf)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _cgroup_cores()))


def usable_memory() -> int:
    """In bytes: the least of physical memory, the control group's limit and ``ulimit -v``."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    return int(min(physical, _cgroup_memory(), address_space if address_space > 0 else math.inf))


def require_memory(needed: int, what: str, max_memory: int | None = None) -> None:
    """Refuse a job before it allocates more than it can have."""
    limit = usable_memory() if max_memory is None else min(max_memory, usable_memory())
    if needed > limit:
        raise InputError(
            f"{what} needs {_in_units(needed)} of memory, and {_in_units(limit)} may be used."
        )


def _in_units(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"
