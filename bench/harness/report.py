"""Prints the results as Markdown, ready for the docs."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from harness.peers import Peer
from harness.rounds import Results
from harness.scenario import Scenario, Settings
from harness.targets import TARGETS, Target
from harness.workspace import SCRATCH, output

LABELS = {
    "per_s": "messages/s",
    "cpu_us": "broker CPU µs each",
    "federates_cpu_us": "federates' CPU µs each",
    "rss_mb": "resident MB",
    "p50_us": "p50 µs",
    "p99_us": "p99 µs",
    "large_p50_us": "p50 µs at 4 MB",
    "large_p99_us": "p99 µs at 4 MB",
    "large_p50_ratio": "times the p50 at 128 B",
    "p90_us": "p90 µs",
    "p999_us": "p99.9 µs",
    "max_us": "longest µs",
    "peak_per_s": "messages/s at the peak",
    "compactions": "compacted segments written",
    "compacted_mb": "MB in them",
    "mb_per_s": "MB/s",
    "each_us": "µs each",
    "round_trip_us": "µs a round trip",
    "sync_us": "µs an fdatasync",
    "start_ms": "start ms",
    "fill_per_s": "filled/s",
    "drain_per_s": "drained/s",
    "in_mb_per_s": "MB/s sent",
    "out_mb_per_s": "MB/s received",
    "peak_mb": "peak resident MB",
    "recovery_s": "s to serve after SIGKILL",
    "held_percent": "% scheduled before the first was due",
    "disk_mb": "MB on disk within 60 s",
    "shrink_s": "s waited for that",
    "match_s": "s to the match",
    "pause_ms": "other consumer's longest wait, ms",
    "base_per_s": "messages/s without",
    "per_s_ratio": "times the rate without",
    "base_cpu_us": "broker CPU µs each at a tenth",
    "cpu_us_ratio": "times the cost at a tenth",
    "each_kb": "KB each",
    "discovery_s": "s until all are matched",
    "all_mb": "MB in all",
    "base_write_ns": "ns a write among a thousand",
    "write_ns_ratio": "times that among a million",
}


def print_report(
    peers: Sequence[Peer], scenarios: Sequence[Scenario], settings: Settings, rounds: int, results: Results
) -> None:
    print(f"\nHardware: {hardware()}.")
    print(f"Brokers: {', '.join(f'{peer.name} {peer.version()}' for peer in peers)}.")
    print(
        f"Medians (and ranges) of {rounds} alternating round(s): {settings.seconds:g} s after a warm-up of "
        f"{settings.warm_up_seconds:g} s for a JVM, 128-byte bodies unless named, load generator on the same cores."
    )
    if any(scenario.is_backlog or scenario.name.startswith("spill:") for scenario in scenarios):
        print(f"A backlog has {settings.scaled(settings.backlog_messages):,} messages; losing one fails the run.")
    if settings.scale != 1:
        print(f"Sizes are scaled by {settings.scale:g}, and the targets are not.")

    measured = dict.fromkeys(key[:2] for scenario in scenarios for key in results.samples if key[0] == scenario.name)
    _print_table(
        ["scenario", "figure", *(peer.name for peer in peers)],
        [
            [scenario, LABELS[figure], *(_summary(results, scenario, figure, peer.name) for peer in peers)]
            for scenario, figure in measured
        ],
    )
    verdicts = [row for target in TARGETS if (row := _verdict(target, peers, results))]
    _print_table(["scenario", "figure", "trunkline", "target", "verdict"], verdicts)
    if results.failures:
        print(f"\nFailed runs, left out of the medians: {', '.join(results.failures)}.")


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output("df", "--output=fstype", SCRATCH).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory_gib:.0f} GiB, data on {file_system}, Linux {platform.release()}"
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _summary(results: Results, scenario: str, figure: str, peer: str) -> str:
    median = results.median(scenario, figure, peer)
    if median is None:
        return ""
    values = results.samples[scenario, figure, peer]
    return number(median) + (f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else "")


def _verdict(target: Target, peers: Sequence[Peer], results: Results) -> list[str] | None:
    value = results.median(target.scenario, target.figure, target.subject)
    if value is None:
        return None
    unit = ""
    if target.rival:
        rivals = {
            peer.name: median
            for peer in peers
            if peer.product == target.rival
            and (median := results.median(target.rival_scenario or target.scenario, target.figure, peer.name))
        }
        if not rivals:
            return None
        best = (max if target.more_is_better else min)(rivals, key=rivals.__getitem__)
        value, unit = value / rivals[best], f" times {target.rival_scenario if best == target.subject else best}"
    goal = f"{target.relation} {number(target.bound)}"
    verdict = "met" if target.is_met_by(value) else "MISSED"
    return [target.scenario, LABELS[target.figure], number(value) + unit, goal, verdict]


def _print_table(heading: list[str], rows: list[list[str]]) -> None:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    print()
    for row in (heading, ["-" * width for width in widths], *rows):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
