"""CORBA event channels beside omniEvents, with the same C++ clients on omniORB."""

from harness.broker import Broker
from harness.generators import Figures, generate
from harness.scenario import Scenario, Settings
from harness.workspace import output

_CONSUMERS = 10
# How long omniEvents sleeps while its calls are under way. It is short, so that no timer holds it back.
_CYCLE_PERIOD_NS = 100_000


def _measure(broker: Broker, settings: Settings) -> Figures:
    server = f"corbaloc:iiop:1.2@127.0.0.1:{broker.peer.ports['corba']}"
    if broker.peer.name == "omnievents":
        output("eventc", "-i", "bench", "-c", str(_CYCLE_PERIOD_NS), f"{server}/omniEvents")
    return generate(broker, "corba", f"{server}/bench", _CONSUMERS, settings.warm_up_seconds, settings.seconds).figures


CORBA_SCENARIOS = [Scenario("corba:push", "one supplier pushes, and ten consumers are pushed to", "corba", _measure)]
