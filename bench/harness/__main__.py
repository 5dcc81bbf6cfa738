"""The command line: builds what the chosen runs need, then starts itself again on a private network to measure."""

import argparse
import os
import resource
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from harness import bridge, generators, hla, large, page, scale
from harness.peers import PEERS, Peer
from harness.promises import PROMISES
from harness.report import print_report
from harness.rounds import Plan, run_rounds
from harness.scenario import Scenario, Settings
from harness.scenarios import SCENARIOS
from harness.targets import TARGETS
from harness.workspace import ROOT, SCRATCH, BenchError, install

Number = TypeVar("Number", int, float)


def _positive(kind: Callable[[str], Number]) -> Callable[[str], Number]:
    def positive_number(text: str) -> Number:
        if not (value := kind(text)) > 0:
            raise ValueError(text)
        return value

    return positive_number


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures Trunkline beside its peers. TRUNKLINE_BIN names a build to use in place of a new one.",
        epilog="scenarios:\n" + "\n".join(f"  {scenario.name:22}{scenario.description}" for scenario in SCENARIOS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "scenarios",
        nargs="*",
        metavar="SCENARIO",
        help="a name, either half of one, `promises`, or `page`, which also writes the figures and charts of "
        "docs/performance.md (default: all with targets but the promises)",
    )
    add("--peers", default="", help=f"some of {','.join(peer.name for peer in PEERS)} (default: all)")
    add("--rounds", type=_positive(int), default=5, help="default: %(default)s")
    add("--warm-up", type=_positive(float), default=5, metavar="SECONDS", help="default: %(default)s")
    add("--seconds", type=_positive(float), default=4, help="length of a measurement (default: %(default)s)")
    add("--backlog", type=_positive(int), default=10_000_000, metavar="MESSAGES", help="default: %(default)s")
    add("--scale", type=_positive(float), default=1, help="multiplies the sizes of backlogs and promises")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def _choose_scenarios(words: Sequence[str]) -> list[Scenario]:
    """The named scenarios, and those that their targets compare with."""
    promises = {promise.name for promise in PROMISES}
    names = set() if words else {target.scenario for target in TARGETS} - promises
    for word in words:
        matches = {scenario.name for scenario in SCENARIOS if word in (scenario.name, *scenario.name.split(":"))}
        matches |= promises if word == "promises" else set()
        if not matches:
            raise BenchError(f"there is no scenario named {word!r}; --help lists them")
        names |= matches
    names |= {target.rival_scenario for target in TARGETS if target.rival_scenario and target.scenario in names}
    return [scenario for scenario in SCENARIOS if scenario.name in names]


def _choose_peers(words: Sequence[str]) -> list[Peer]:
    for word in words:
        if not any(word in (peer.name, peer.product) for peer in PEERS):
            raise BenchError(f"there is no peer named {word!r}; --help lists them")
    return [peer for peer in PEERS if not words or peer.name in words or peer.product in words]


def _plan(arguments: argparse.Namespace, settings: Settings) -> Plan:
    chosen = _choose_peers(arguments.peers.replace(",", " ").split())
    if "page" in arguments.scenarios:
        if arguments.scenarios != ["page"] or arguments.peers:
            raise BenchError("`page` chooses its own scenarios and peers")
        plan = [(peer, [each for each in SCENARIOS if page.shows(each, peer)]) for peer in chosen]
    else:
        scenarios = _choose_scenarios(arguments.scenarios)
        plan = [(peer, [each for each in scenarios if each.suits(peer, settings)]) for peer in chosen]
        if not arguments.peers:
            plan = [(peer, [each for each in suited if _is_usual(each, peer)]) for peer, suited in plan]
    return [(peer, suited) for peer, suited in plan if suited]


def _is_usual(scenario: Scenario, peer: Peer) -> bool:
    """Unless they are asked for, some peers run only what the page compares."""
    return not (peer.is_confined or peer.name.startswith("rabbitmq")) or page.shows(scenario, peer)


def main() -> int:
    arguments = _parse_arguments()
    settings = Settings(arguments.warm_up, arguments.seconds, arguments.backlog, arguments.scale)
    plan = _plan(arguments, settings)
    peers = [peer for peer, _ in plan]
    scenarios = [scenario for scenario in SCENARIOS if any(scenario in suited for _, suited in plan)]
    if not scenarios:
        raise BenchError("none of these peers can run these scenarios; those for HLA need FEDPRO_CLASSPATH")

    if not arguments.isolated:
        SCRATCH.mkdir(parents=True, exist_ok=True)
        install("network")
        for peer in peers:
            peer.prepare()
        generators.prepare({scenario.protocol for scenario in scenarios if scenario.protocol})
        if any(scenario.in_database for scenario in scenarios):
            install("jdbc")
        if bridge.BRIDGE in scenarios:
            bridge.prepare()
        if any(scenario in scale.SCALE_SCENARIOS for scenario in scenarios):
            scale.prepare()
        if large.LARGE in scenarios:
            large.prepare()
        hla.prepare(peers)
        isolated = str(ROOT / "scripts/isolated")
        os.execv(isolated, [isolated, sys.executable, "-m", "harness", "--isolated", *sys.argv[1:]])

    _, files_max = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files_max, files_max))
    for absent in [peer for peer in peers if peer.version() is None]:
        print(f"warning: {absent.name} is not available, and is left out", file=sys.stderr)
        peers.remove(absent)
    results = run_rounds([run for run in plan if run[0] in peers], settings, arguments.rounds)
    print_report(peers, scenarios, settings, arguments.rounds, results)
    if arguments.scenarios == ["page"]:
        page.write(peers, settings, arguments.rounds, results)
    return 1 if results.failures or not results.samples else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
