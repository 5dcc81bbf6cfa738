"""What a scenario is."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from harness import cluster, database
from harness.broker import Broker
from harness.generators import Figures, is_java
from harness.peers import Peer

# Enough to fill buffers and caches where nothing is compiled as it runs.
SHORT_WARM_UP_SECONDS = 0.5
# A new JVM has the whole broker to compile.
FIRST_WARM_UP_SECONDS = 10


@dataclass(frozen=True)
class Settings:
    warm_up_seconds: float
    seconds: float
    backlog_messages: int
    scale: float

    @property
    def short_warm_up_seconds(self) -> float:
        return min(self.warm_up_seconds, SHORT_WARM_UP_SECONDS)

    def warm_up_for(self, broker: Broker, protocol: str) -> float:
        if not (broker.peer.is_jvm or is_java(protocol)):
            return self.short_warm_up_seconds
        return self.warm_up_seconds if broker.has_served else max(self.warm_up_seconds, FIRST_WARM_UP_SECONDS)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    # None if it sends nothing.
    protocol: str | None
    measure: Callable[[Broker, Settings], Figures]
    # A backlog gets a broker of its own, started with the peer's `backlog_options`. The others share one, in order.
    is_backlog: bool = False
    # A promise is measured on Trunkline alone, on a broker of its own that is started with these options.
    promise: tuple[str, ...] | None = None
    # So does a bridge from DDS, with the peer's `bridge_options`.
    is_bridge: bool = False
    # And a broker that keeps its messages in PostgreSQL, which is started before it.
    in_database: bool = False
    # And the leader of a cluster, whose followers are started before it.
    is_replicated: bool = False
    # And one whose data would be in the way of the others.
    is_alone: bool = False
    # The names of the only peers that have a program for it.
    only_on: tuple[str, ...] = ()

    def own_broker_options(self, peer: Peer) -> tuple[str, ...] | None:
        if self.in_database:
            return database.OPTIONS.get(peer.name)
        if self.is_bridge:
            return peer.bridge_options
        if self.is_replicated:
            return cluster.OPTIONS.get(peer.name)
        if self.is_alone:
            return ()
        return peer.backlog_options if self.is_backlog else self.promise

    def companions(self, peer: Peer) -> AbstractContextManager[None]:
        """Runs what a broker of its own needs beside it."""
        if self.is_replicated:
            return cluster.followers(peer)
        return database.running() if self.in_database else nullcontext()

    def suits(self, peer: Peer, settings: Settings) -> bool:
        if self.only_on:
            return peer.name in self.only_on
        if self.in_database:
            return peer.name in database.OPTIONS
        if self.is_bridge:
            return peer.bridge_options is not None
        if self.is_replicated:
            return peer.name in cluster.OPTIONS
        if self.promise is not None:
            return peer.product == "trunkline"
        if self.is_backlog and settings.scaled(settings.backlog_messages) > peer.backlog_messages_max:
            return False
        return peer.speaks(self.protocol)
