"""Writes the figures and charts of docs/performance.md, between the comments there that name them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness import chart
from harness.peers import Peer
from harness.report import LABELS, hardware, number
from harness.rounds import Results
from harness.scenario import FIRST_WARM_UP_SECONDS, Scenario, Settings
from harness.scenarios import BODY_SIZES
from harness.targets import HEADLINE, Target
from harness.workspace import ROOT, BenchError

_PAGE = ROOT / "docs/performance.md"
_CHARTS = ROOT / "docs/charts"
_NAMES = {
    "trunkline": "Trunkline",
    "trunkline-1core": "Trunkline, one core",
    "nats-current": "NATS",
    "nats-1core": "NATS, one core",
    "jetstream": "JetStream",
    "activemq": "ActiveMQ",
    "artemis": "Artemis",
    "rabbitmq-quorum": "RabbitMQ, quorum",
    "rabbitmq-classic": "RabbitMQ, classic",
    "mosquitto": "Mosquitto",
}
_RELATIONS = {">=": "", ">": "above ", "<=": "at most ", "<": "under "}
_SIZE_NAMES = {"1k": "1 KB", "64k": "64 KB", "1m": "1 MB"}


@dataclass(frozen=True)
class _Run:
    peer: str
    scenario: str
    # In a chart, where the peer's name is not enough.
    label: str | None = None

    @property
    def name(self) -> str:
        return "the floor" if self.scenario == "floor" else _NAMES[self.peer]

    @property
    def is_ours(self) -> bool:
        return self.peer.startswith("trunkline") and self.scenario != "floor"


@dataclass(frozen=True)
class _Panel:
    title: str
    figure: str
    runs: Sequence[_Run]


def _stomp(load: str, *peers: str) -> list[_Run]:
    return [_Run(peer, f"{'nats' if peer.startswith('nats') else 'stomp'}:{load}") for peer in ("trunkline", *peers)]


def _transient(load: str) -> list[_Run]:
    return [
        _Run("trunkline", f"stomp:{load}", "Trunkline, STOMP"),
        _Run("trunkline", f"mqtt:{load}", "Trunkline, MQTT"),
        *_stomp(load, "nats-current", "activemq")[1:],
        _Run("mosquitto", f"mqtt:{load}"),
    ]


_PANELS = {
    "transient": [
        _Panel("stream: messages a second", "per_s", _transient("stream")),
        _Panel("fanout: deliveries a second", "per_s", _transient("fanout")),
        _Panel("rtt: p50 in µs (less is better)", "p50_us", _transient("rtt")),
        _Panel("rtt: p99 in µs (less is better)", "p99_us", _transient("rtt")),
    ],
    "persistent": [
        _Panel(
            "durable16: messages a second",
            "per_s",
            _stomp("durable16", "rabbitmq-classic", "rabbitmq-quorum", "activemq"),
        ),
        _Panel(
            "pipelined: messages a second",
            "per_s",
            [
                _Run("trunkline", "stomp:pipelined", "Trunkline, STOMP"),
                _Run("trunkline", "core:pipelined", "Trunkline, Core"),
                _Run("artemis", "core:pipelined", "Artemis, Core"),
                _Run("jetstream", "jetstream:pipelined"),
            ],
        ),
        _Panel(
            "durable1: µs for each (less is better)",
            "each_us",
            [*_stomp("durable1", "activemq"), _Run("trunkline", "floor")],
        ),
        _Panel(
            "compaction: p99.9 in µs (less is better)",
            "p999_us",
            [_Run(peer, "compaction") for peer in ("trunkline", "activemq")],
        ),
    ],
    "sizes": [
        _Panel(f"{load}, {_SIZE_NAMES[size]}: MB a second", "mb_per_s", _stomp(f"{load}-{size}", *peers))
        for size in BODY_SIZES
        for load, peers in (("stream", ("nats-current", "activemq")), ("durable16", ("activemq",)))
    ],
    "cores": [
        _Panel(title, figure, _stomp(load, "trunkline-1core", *(("nats-current", "nats-1core") if has_nats else ())))
        for title, figure, load, has_nats in (
            ("stream: messages a second", "per_s", "stream", True),
            ("fanout: deliveries a second", "per_s", "fanout", True),
            ("rtt: p50 in µs (less is better)", "p50_us", "rtt", True),
            ("durable16: messages a second", "per_s", "durable16", False),
        )
    ],
}


def _rival(target: Target) -> _Run | None:
    if target.rival is None:
        return None
    return _Run("nats-current" if target.rival == "nats" else target.rival, target.rival_scenario or target.scenario)


def shows(scenario: Scenario, peer: Peer) -> bool:
    runs = [run for panels in _PANELS.values() for panel in panels for run in panel.runs]
    runs += [run for target in HEADLINE for run in (_Run("trunkline", target.scenario), _rival(target)) if run]
    return any((run.peer, run.scenario) == (peer.name, scenario.name) for run in runs)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def _rounded(value: float | None) -> str:
    return "failed" if value is None else number(float(f"{value:.3g}"))


class _Figures:
    def __init__(self, results: Results) -> None:
        self._results = results

    def of(self, run: _Run, figure: str) -> float | None:
        return self._results.median(run.scenario, figure, run.peer)

    def judged(self, target: Target) -> float | None:
        """What the target's bound applies to."""
        ours, rival = self.of(_Run("trunkline", target.scenario), target.figure), _rival(target)
        if ours is None or rival is None:
            return ours
        theirs = self.of(rival, target.figure)
        return ours / theirs if theirs else None

    def is_missed(self, target: Target) -> bool:
        value = self.judged(target)
        return value is not None and not target.is_met_by(value)

    def targets(self) -> str:
        rows, previous = [], None
        for target in HEADLINE:
            rival = _rival(target)
            ours = [_measure(target), _rounded(self.of(_Run("trunkline", target.scenario), target.figure))]
            theirs = [f"{rival.name} {_rounded(self.of(rival, target.figure))}"] if rival else [""]
            theirs += [_rounded(self.judged(target)) if rival else ""]
            goal = _goal(target) + (", **missed**" if self.is_missed(target) else "")
            rows.append([*(["", ""] if ours == previous else ours), *theirs, goal])
            previous = ours
        return _table(["measure", "Trunkline", "peer", "ratio", "target"], rows)

    def compaction(self) -> str:
        figures = ("per_s", "p50_us", "p99_us", "p999_us", "max_us")
        runs = [_Run(peer, "compaction") for peer in ("trunkline", "activemq")]
        rows = [[run.name, *(_rounded(self.of(run, figure)) for figure in figures)] for run in runs]
        count, size_mb = (_rounded(self.of(runs[0], figure)) for figure in ("compactions", "compacted_mb"))
        proof = f"While it was timed, Trunkline wrote {count} compacted segments, of {size_mb} MB in all."
        return f"{_table(['', *(LABELS[figure] for figure in figures)], rows)}\n\n{proof}"

    def losses(self) -> str:
        lines = []
        for target in filter(self.is_missed, HEADLINE):
            rival = _rival(target)
            beside = f" times that of {rival.name}" if rival else ""
            lines.append(
                f"- {_measure(target)}: {_rounded(self.judged(target))}{beside}; the target is {_goal(target)}."
            )
        for panel in (panel for panels in _PANELS.values() for panel in panels):
            lines += self._lost(panel)
        return "\n".join(dict.fromkeys(lines)) or "In this run no target was missed, and no peer was ahead."

    def _lost(self, panel: _Panel) -> list[str]:
        """Each peer that beats the best of ours on as many cores."""
        sign = 1 if panel.figure.endswith("per_s") else -1
        values = {run: value for run in panel.runs if (value := self.of(run, panel.figure))}
        lines = []
        for rival, theirs in values.items():
            ours = [values[run] for run in values if run.is_ours and ("1core" in run.peer) == ("1core" in rival.peer)]
            best = max(ours, key=lambda value: sign * value, default=theirs)
            if rival.scenario != "floor" and sign * best < sign * theirs:
                lines.append(f"- {panel.title}: {_rounded(best / theirs)} times that of {rival.name}.")
        return lines

    def chart(self, panels: Sequence[_Panel]) -> str:
        def bars(panel: _Panel) -> list[chart.Bar]:
            values = [(run, self.of(run, panel.figure)) for run in panel.runs]
            return [chart.Bar(run.label or run.name, float(f"{it:.3g}"), run.is_ours) for run, it in values if it]

        return chart.draw([chart.Panel(panel.title, bars(panel)) for panel in panels])


def _measure(target: Target) -> str:
    return f"`{target.scenario}`, {LABELS[target.figure]}"


def _goal(target: Target) -> str:
    return f"{_RELATIONS[target.relation]}{number(target.bound)}"


def _setup(peers: Sequence[Peer], settings: Settings, rounds: int, results: Results) -> str:
    versions = {_NAMES[peer.name].partition(",")[0]: peer.version() or "" for peer in peers if peer.name != "jetstream"}
    brokers = ", ".join(f"{name} {re.split('[-+]', version)[0].lstrip('v')}" for name, version in versions.items())
    failures = f" Failed, and left out: {', '.join(results.failures)}." if results.failures else ""
    return (
        f"Measured on {hardware()}, with {brokers}. Each figure is the median of {rounds} round(s) of "
        f"{settings.seconds:g} s, after a warm-up of {settings.warm_up_seconds:g} s where a JVM takes part, "
        f"and of at least {FIRST_WARM_UP_SECONDS} s for a broker's first such load.{failures}"
    )


def write(peers: Sequence[Peer], settings: Settings, rounds: int, results: Results) -> None:
    figures, text = _Figures(results), _PAGE.read_text()
    parts = {
        "setup": _setup(peers, settings, rounds, results),
        "targets": figures.targets(),
        "compaction": figures.compaction(),
        "losses": figures.losses(),
    }
    for name, part in parts.items():
        before, opening, rest = text.partition(f"<!-- scripts/bench page: {name} -->\n")
        _, closing, after = rest.partition("<!-- end -->\n")
        if not closing:
            raise BenchError(f"{_PAGE} has lost the comments around its {name}")
        text = f"{before}{opening}\n{part}\n\n{closing}{after}"
    _PAGE.write_text(text)
    _CHARTS.mkdir(exist_ok=True)
    for name, panels in _PANELS.items():
        (_CHARTS / f"{name}.svg").write_text(figures.chart(panels))
    print(f"\nWrote {_PAGE.relative_to(ROOT)} and {_CHARTS.relative_to(ROOT)}.")
