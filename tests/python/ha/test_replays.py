"""What the Java client sends when a failover meets a transaction at a bad moment. The fault test meets it by chance."""

import contextlib
import struct

import pytest

from support.loose_openwire import BEGIN, COMMIT, NULL, connected, nested, text

pytestmark = pytest.mark.trunkline_only("ActiveMQ leaves these cases to its client")

CONNECTION, SESSION, CONSUMER, TRANSACTION, ACK = 3, 4, 5, 7, 22
STANDARD = b"\2"


@contextlib.contextmanager
def opened(broker, name, is_reconnection):
    with connected(broker) as succeeds:
        assert succeeds(CONNECTION, nested(120, text(name)), text(name), bytes(7), bytes([is_reconnection]), NULL)
        yield succeeds


def transaction(name, number):
    return nested(111, struct.pack(">q", number), nested(120, text(name)))


def step(name, number, operation):
    return TRANSACTION, nested(120, text(name)), transaction(name, number), bytes([operation])


@pytest.mark.parametrize(
    ("is_reconnection", "commit_number", "commits"), [(True, 11, True), (True, 12, False), (False, 12, True)]
)
def test_a_replayed_transaction_that_lacks_a_command_rolls_back(broker, name, is_reconnection, commit_number, commits):
    with opened(broker, name, is_reconnection) as succeeds:
        assert succeeds(*step(name, 1, BEGIN), number=10)
        assert succeeds(*step(name, 1, COMMIT), number=commit_number) == commits


def test_a_consumer_that_clings_to_an_old_message_must_connect_again(broker, name):
    queue, consumer = nested(100, text(name)), nested(122, text(name), struct.pack(">qq", 1, 1))
    old = nested(110, NULL, nested(123, text("gone"), struct.pack(">qq", 1, 1)), struct.pack(">qq", 1, 0))
    with opened(broker, name, is_reconnection=True) as succeeds:

        def commits_the_old_message(number):
            assert succeeds(*step(name, number, BEGIN))
            succeeds(ACK, queue, transaction(name, number), consumer, STANDARD, old, old, struct.pack(">i", 1), NULL)
            return succeeds(*step(name, number, COMMIT))

        assert succeeds(SESSION, nested(121, text(name), struct.pack(">q", 1)))
        assert succeeds(CONSUMER, consumer, NULL, queue, struct.pack(">i", 10), bytes(18))
        assert not commits_the_old_message(1)
        with pytest.raises(ConnectionError):
            commits_the_old_message(2)
    broker.wait_for_output("must connect again")
