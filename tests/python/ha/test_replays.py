"""What the Java client sends when a failover meets a transaction at a bad moment. The fault test meets it by chance."""

import contextlib
import struct

import pytest

from support.loose_openwire import BEGIN, COMMIT, NULL, Peer, message_id, nested, text

pytestmark = pytest.mark.trunkline_only("ActiveMQ leaves these cases to its client")

CONSUMER, TRANSACTION, ACK = 5, 7, 22
STANDARD = b"\2"


class Transactor(Peer):
    """`name` is that of its connection and of its queue."""

    def __init__(self, broker, name):
        super().__init__(broker)
        self._name, self._queue = name, nested(100, text(name))
        self._consumer = nested(122, text(name), struct.pack(">qq", 1, 1))

    def _id(self, transaction):
        return nested(111, struct.pack(">q", transaction), nested(120, text(self._name)))

    def step(self, transaction, operation, number=1):
        connection = nested(120, text(self._name))
        return self.succeeds(TRANSACTION, connection, self._id(transaction), bytes([operation]), number=number)

    def consume(self):
        assert self.succeeds(CONSUMER, self._consumer, NULL, self._queue, struct.pack(">i", 10), bytes(18))

    def commits_range(self, transaction, first, last, count):
        assert self.step(transaction, BEGIN)
        ends = (message_id(self._name, first), message_id(self._name, last), struct.pack(">i", count))
        assert self.succeeds(ACK, self._queue, self._id(transaction), self._consumer, STANDARD, *ends, NULL)
        return self.step(transaction, COMMIT)


@pytest.fixture
def peer(broker, name):
    with contextlib.closing(Transactor(broker, name)) as peer:
        yield peer


@pytest.mark.parametrize(
    ("is_reconnection", "commit_number", "commits"), [(True, 11, True), (True, 12, False), (False, 12, True)]
)
def test_a_replayed_transaction_that_lacks_a_command_rolls_back(peer, name, is_reconnection, commit_number, commits):
    peer.open(name, is_reconnection)
    assert peer.step(1, BEGIN, number=10)
    assert peer.step(1, COMMIT, number=commit_number) == commits


@pytest.mark.parametrize(("count", "commits"), [(2, True), (3, False)])
def test_a_range_that_misses_a_counted_message_rolls_back(peer, name, count, commits):
    peer.open(name, is_reconnection=True)
    peer.produce(name, name, "abc")
    peer.consume()
    peer.await_dispatches(3)
    assert peer.commits_range(1, first=1, last=2, count=count) == commits


def test_a_consumer_that_clings_to_an_old_message_must_connect_again(peer, broker, name):
    peer.open(name, is_reconnection=True)
    peer.consume()
    assert not peer.commits_range(1, first=1, last=1, count=1)
    with pytest.raises(ConnectionError):
        peer.commits_range(2, first=1, last=1, count=1)
    peer.close()
    broker.wait_for_output("must connect again")
