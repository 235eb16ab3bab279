"""How much more memory this process may take: its own limits count, not just the machine's."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from decodekit.errors import DecodekitError

CGROUP_ROOT, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Room(NamedTuple):
    size: int  # bytes
    limit: str  # what bounds it

    def __str__(self) -> str:
        return f"this process may use {in_words(self.size)} more, by {self.limit}"


def room() -> Room:
    """What is left under the tightest limit, if other programs take nothing."""
    return min(_rooms())


def free_memory() -> int:
    """What is left now, given other programs too."""
    return min(room().size, psutil.virtual_memory().available)


def require(needed: int, what: str, cure: str) -> None:
    """Refuse `what` if it needs more memory than there can be."""
    if needed > (left := room()).size:
        raise DecodekitError(f"{what} needs about {in_words(needed)} of memory, but {left}. {cure}")


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def _rooms() -> Iterator[Room]:
    used = psutil.Process().memory_info()
    private = used.rss - getattr(used, "shared", 0)  # mapped files can be dropped at any time
    yield Room(psutil.virtual_memory().total - private, "the machine's memory")
    for limit in _cgroup_limits():
        yield Room(max(0, limit - private), "the memory limit of its job or container (cgroup)")
    if sys.platform == "linux":  # elsewhere these are absent, or not enforced
        import resource

        for kind, taken, name in (
            (resource.RLIMIT_AS, used.vms, "its address space limit (ulimit -v)"),
            (resource.RLIMIT_DATA, used.data, "its data size limit (ulimit -d)"),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield Room(max(0, limit - taken), name)


@cache
def _cgroup_limits() -> list[int]:
    """Of this process's control group and those above it, in versions 1 and 2."""
    files = []
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        groups = (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents)
        if not controllers:
            files += [CGROUP_ROOT / group / "memory.max" for group in groups]
        elif "memory" in controllers.split(","):
            files += [CGROUP_ROOT / "memory" / group / "memory.limit_in_bytes" for group in groups]
    texts = (file.read_text().strip() for file in files if os.access(file, os.R_OK))
    return [int(text) for text in texts if text.isdigit()]  # no limit is written "max"
