"""What survives when the broker is killed."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from stomp.exception import NotConnectedException

from support.client import Disconnected, texts
from support.waiting import wait_until

PERSISTENT = {"persistent": "true"}


def test_confirmed_state_survives_sigkill(new_broker, connect_to, name, queue, topic):
    broker = new_broker()
    durable, removed = {"activemq.subscriptionName": "kept"}, {"activemq.subscriptionName": "removed"}
    client = connect_to(broker, headers={"client-id": name})
    client.unsubscribe(client.subscribe(topic, durable, selector="colour = 'red'"))
    client.unsubscribe(client.subscribe(topic, removed))
    for colour in ("blue", "red"):
        client.send(topic, colour, PERSISTENT, colour=colour)
    client.unsubscribe("any", removed)

    client.send(queue, "not persistent")
    client.send(queue, "low", PERSISTENT, priority=1)
    headers = PERSISTENT | {"priority": "8", "correlation-id": "c1", "note": "a:b\n東京", "content-length": "3"}
    client.send(queue, b"\0\xff\0", headers)
    committed, still_open = client.begin(), client.begin()
    client.send(queue, "committed", PERSISTENT, transaction=committed)
    client.send(queue, "still open", PERSISTENT, transaction=still_open)
    client.commit(committed)

    broker.restart()
    client = connect_to(broker, headers={"client-id": name})
    messages = client.drain(queue, persistent="true", priority=0)
    assert [message.body for message in messages] == [b"\0\xff\0", b"committed", b"low"]
    assert headers.items() <= messages[0].headers.items()

    subscription = client.subscribe(topic, durable, selector="colour = 'red'")
    assert texts(client.until_marker(topic, PERSISTENT, colour="red")) == ["red"]
    client.unsubscribe(subscription)
    client.subscribe(topic, removed)
    assert client.until_marker(topic, PERSISTENT) == []


@pytest.mark.differs("After a crash, a message that may have been delivered is flagged redelivered; ActiveMQ forgets.")
def test_delivered_message_is_flagged_after_sigkill(new_broker, connect_to, queue):
    broker = new_broker()
    client = connect_to(broker)
    client.send_all(queue, ["acknowledged", "held"], PERSISTENT)
    client.subscribe(queue, ack="client-individual")
    client.ack(client.take(2)[0])
    broker.restart()
    [message] = connect_to(broker).drain(queue, persistent="true")
    assert (message.body, message.headers.get("redelivered")) == (b"held", "true")


class Worker:
    """Repeats one confirmed step until the broker dies. The step then under way may or may not have counted."""

    def __init__(self, step):
        self._step = step
        self.confirmed = 0

    def run(self):
        with contextlib.suppress(Disconnected, NotConnectedException, OSError):
            for number in itertools.count():
                self._step(str(number))
                self.confirmed += 1

    def possible_outcomes(self):
        return [[str(number) for number in range(self.confirmed + extra)] for extra in (0, 1)]


def producer(client, queue):
    return Worker(lambda body: client.send(queue, body, PERSISTENT))


def transacted_producer(client, queues):
    def step(body):
        transaction = client.begin()
        for queue in queues:
            client.send(queue, body, PERSISTENT, transaction=transaction)
        client.commit(transaction)

    return Worker(step)


def consumer(client, queue):
    client.subscribe(queue, {"activemq.prefetchSize": 10}, ack="client-individual")
    return Worker(lambda _: client.ack(client.receive()))


def kill_under_load(broker, workers, steps):
    with ThreadPoolExecutor(len(workers)) as pool:
        runs = [pool.submit(worker.run) for worker in workers]
        try:
            wait_until(
                lambda: all(worker.confirmed >= steps for worker in workers) or any(run.done() for run in runs),
                "the load to build up",
            )
        finally:
            broker.restart()
    for run in runs:
        run.result()
    assert all(worker.confirmed >= steps for worker in workers)


def test_sigkill_under_load_loses_no_send_undoes_no_ack_and_splits_no_transaction(new_broker, connect_to, queue):
    broker = new_broker()
    for steps in (15, 40, 70):
        plain, left, right, worked = (f"{queue}.{steps}.{part}" for part in ("plain", "left", "right", "worked"))
        sending = producer(connect_to(broker), plain)
        committing = transacted_producer(connect_to(broker), [left, right])
        feeding = producer(connect_to(broker), worked)
        acknowledging = consumer(connect_to(broker), worked)
        kill_under_load(broker, [sending, committing, feeding, acknowledging], steps)

        client = connect_to(broker)
        found = {name: texts(client.drain(name, persistent="true")) for name in (plain, left, right, worked)}
        assert found[plain] in sending.possible_outcomes()
        assert found[left] in committing.possible_outcomes()
        assert found[left] == found[right]
        assert found[worked] in [
            sent[len(acknowledged) :]
            for sent in feeding.possible_outcomes()
            for acknowledged in acknowledging.possible_outcomes()
        ]
