"""The clients, each on a thread that visits the broker, rests, and visits again."""

import contextlib
import functools
import random
import threading
import traceback

from soak import dds_client, hla_client, queue_clients, topic_clients
from soak.corba_client import Channel
from soak.queue_clients import Amqp, Jms, Jvm, Rest, Stomp, WebSocket
from support.waiting import PATIENCE_SECONDS

PROTOCOLS = ("openwire", "core", "amqp", "stomp", "websocket", "rest", "mqtt", "dds", "hla", "corba")
REST_SECONDS_MAX = 2


class Crowd:
    def __init__(self, broker, ledger):
        self.is_sending, self.is_paused, self.visits = True, False, 0
        # Whoever kills the broker clears this first, and gives it a new value once the broker is back.
        self.life = 1
        # The clients on a visit that began while `is_sending` held, and so may have more confirmed.
        self.senders = set()
        self._broker, self._ledger, self._leaving, self._threads = broker, ledger, threading.Event(), []
        self._jvms = {protocol: Jvm(protocol, broker) for protocol in queue_clients.JMS_CLIENTS}

    def start(self):
        broker, host, ledger = self._broker, self._broker.host, self._ledger
        # These subscribe before anything is published.
        topic_clients.resume_session(host, ledger)
        topic_clients.resume_subscription(host, ledger)
        channel = Channel(host, ledger)
        links = {name: functools.partial(Jms, jvm) for name, jvm in self._jvms.items()}
        links |= {kind.__name__.lower(): functools.partial(kind, host) for kind in (Amqp, Stomp, WebSocket, Rest)}
        visits = {
            name: lambda _, name=name, link=link: queue_clients.visit(name, link, ledger, self.is_sending)
            for name, link in links.items()
        }
        visits |= {
            "mqtt publisher": lambda _: self.is_sending and topic_clients.publish(host, ledger),
            "mqtt subscriber": lambda _: topic_clients.resume_session(host, ledger),
            "stomp subscriber": lambda _: topic_clients.resume_subscription(host, ledger),
            "dds": lambda is_same_life: dds_client.visit(host, ledger, self.is_sending, is_same_life),
            "hla": lambda is_same_life: hla_client.visit(broker, ledger, self.is_sending, is_same_life),
            "corba": lambda _: channel.visit(self.is_sending),
        }
        for name, visit in visits.items():
            self._threads.append(threading.Thread(target=self._keep_visiting, args=(name, visit), daemon=True))
            self._threads[-1].start()

    def _keep_visiting(self, name, visit):
        while not self._leaving.wait(random.uniform(0, REST_SECONDS_MAX)):
            if (life := self.life) is None or self.is_paused:
                continue
            # In this order, so that whoever clears `is_sending` misses none.
            self.senders.add(name)
            if not self.is_sending:
                self.senders.discard(name)
            try:
                visit(lambda life=life: self.life == life)
                self.visits += 1
            except Exception as error:
                if self.life == life:
                    traceback.print_exc()
                    self._ledger.complain("clients failed while the broker was up", f"{name}: {error!r:.200}")
            self.senders.discard(name)

    def close(self):
        self._leaving.set()
        with contextlib.ExitStack() as stack:
            for jvm in self._jvms.values():
                stack.callback(jvm.close)
            for thread in self._threads:
                thread.join(PATIENCE_SECONDS)
