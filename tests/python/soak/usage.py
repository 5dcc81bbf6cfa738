"""What the broker holds of the machine, and whether that stays flat."""

import contextlib
import statistics
from pathlib import Path

MEGABYTE = 1 << 20
# How far a median may rise. The journal takes and frees whole files of 48 MB.
ALLOWANCES = {"memory MB": 4, "descriptors": 10, "threads": 5, "disk MB": 64}


def measure(broker):
    process = Path(f"/proc/{broker.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    disk_bytes = 0
    for file in broker.data.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            disk_bytes += file.stat().st_blocks * 512
    return {
        # Without the program's own pages, which the system loads and drops as it likes.
        "memory MB": sum(int(status[name].split()[0]) for name in ("RssAnon", "RssShmem")) / 1024,
        "descriptors": len(list((process / "fd").iterdir())),
        "threads": int(status["Threads"]),
        "disk MB": disk_bytes / MEGABYTE,
    }


def levels(samples):
    """Medians of a life's second and last quarters. The first is for caches to fill."""
    quarter = len(samples) // 4
    parts = samples[quarter : 2 * quarter], samples[-quarter:]
    return [{name: statistics.median(it[name] for it in part) for name in ALLOWANCES} for part in parts]


def growths(lives):
    """Looks within each long life, and from the first to the last, for what leaks through the log."""
    spans = {f"in long life {number}": levels(samples) for number, samples in enumerate(lives, 1)}
    spans["from the first long life to the last"] = levels(lives[0])[1], levels(lives[-1])[1]
    return [
        f"{name} grew {where}: from {early[name]:.1f} to {late[name]:.1f}"
        for where, (early, late) in spans.items()
        for name, allowance in ALLOWANCES.items()
        if late[name] - early[name] > allowance
    ]
