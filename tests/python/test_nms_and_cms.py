"""What the clients for .NET (NMS 2.2) and C++ (CMS 3.9) write and read otherwise than the Java one, as bytes."""

import contextlib
import re
import struct

import pytest

from support.broker import OPENWIRE_PORT
from support.client import texts
from support.loose_openwire import BEGIN, COMMIT, NULL, Peer, blob, message_id, nested, text

CONSUMER, TRANSACTION, DESTINATION, REMOVE, ACK = 5, 7, 8, 12, 22
TEMPORARY_QUEUE, TEMPORARY_TOPIC = 102, 103
POISON, INDIVIDUAL, EXPIRED = 1, 4, 6


class Nms(Peer):
    """`name` is that of its connection and of its queue. Like NMS, it offers no cache and names no provider."""

    def __init__(self, broker, name, is_reconnection=False):
        super().__init__(broker)
        self._name, self._queue = name, nested(100, text(name))
        self._consumer = nested(122, text(name), struct.pack(">qq", 1, 1))
        self.open(name, is_reconnection)

    def consume(self, count):
        assert self.succeeds(CONSUMER, self._consumer, b"\0", self._queue, struct.pack(">i", 10), bytes(18))
        self.await_dispatches(count)

    def acknowledge_one(self, kind, number, transaction=NULL):
        last = message_id(self._name, number)
        assert self.succeeds(
            ACK, self._queue, transaction, self._consumer, bytes([kind]), NULL, last, b"\0\0\0\1", NULL
        )

    def broker_sequence(self, number):
        """The last field of a delivered message's id."""
        start = message_id(self._name, number)[:-8]
        (dispatch,) = (one for one in self.dispatches if start in one)
        return dispatch.partition(start)[2][:8]

    def close_consumer(self, last_delivered):
        assert self.succeeds(REMOVE, self._consumer, last_delivered)


@pytest.fixture
def nms(broker, name, cleanup):
    return cleanup.enter_context(contextlib.closing(Nms(broker, name)))


@pytest.mark.differs(
    "an expiry or a poison acknowledgement that names no first message covers only as many as it counts"
)
@pytest.mark.parametrize("kind", [EXPIRED, POISON])
@pytest.mark.parametrize("version", ["1.2"])
def test_giving_up_one_message_spares_those_that_the_application_holds(nms, client, name, queue, kind):
    nms.produce(name, name, ["held", "given up", "next"])
    nms.consume(3)
    nms.acknowledge_one(kind, 2)
    nms.close_consumer(nms.broker_sequence(2))
    assert texts(client.drain(queue)) == ["held", "next"]


@pytest.mark.parametrize("version", ["1.2"])
@pytest.mark.trunkline_only("Debian's ActiveMQ is run without XStream")
def test_characters_beyond_the_basic_plane_come_in_modified_utf8(nms, client, queue):
    client.send(queue, "text", {"mood": "glad \N{GRINNING FACE}"})
    client.send(
        queue, '{"map": {"entry": {"string": ["key", "\N{GRINNING FACE}"]}}}', {"transformation": "jms-map-json"}
    )
    nms.consume(2)
    halves = "\ud83d\ude00".encode(errors="surrogatepass")
    in_property, in_map = nms.dispatches
    assert b"\0\4mood\x09\0\x0bglad " + halves in in_property
    assert b"\0\3key\x09\0\6" + halves in in_map


def test_a_message_has_the_same_id_after_a_failover(new_broker, name):
    broker = new_broker()
    with contextlib.closing(Nms(broker, name)) as before:
        before.produce(name, name, "ab")
        before.consume(2)
    broker.restart()
    with contextlib.closing(Nms(broker, name, is_reconnection=True)) as after:
        after.consume(2)
    assert before.broker_sequence(1) == after.broker_sequence(1) != after.broker_sequence(2)
    assert before.broker_sequence(2) == after.broker_sequence(2)


@pytest.mark.parametrize("version", ["1.2"])
def test_closing_flags_what_the_application_has_had(nms, client, name, queue):
    nms.produce(name, name, "abc")
    nms.consume(3)
    nms.close_consumer(nms.broker_sequence(2))
    client.subscribe(queue)
    assert [message.headers.get("redelivered") for message in client.take(3)] == ["true", "true", None]


@pytest.mark.differs("a commit needs each acknowledgement that NMS has replayed to have been repeated")
@pytest.mark.parametrize("version", ["1.2"])
@pytest.mark.parametrize(("repeats", "left"), [(0, ["a"]), (1, []), (2, [])])
def test_a_replayed_acknowledgement_counts_once_it_is_repeated(broker, client, name, queue, repeats, left):
    connection = nested(120, text(name))
    transaction = nested(111, struct.pack(">q", 1), connection)
    with contextlib.closing(Nms(broker, name, is_reconnection=True)) as nms:
        nms.consume(0)
        assert nms.succeeds(TRANSACTION, connection, transaction, bytes([BEGIN]))
        nms.acknowledge_one(INDIVIDUAL, 1, transaction)
        nms.produce(name, name, "a")
        nms.await_dispatches(1)
        for _ in range(repeats):
            nms.acknowledge_one(INDIVIDUAL, 1, transaction)
        assert nms.succeeds(TRANSACTION, connection, transaction, bytes([COMMIT])) == (not left)
        nms.close_consumer(nms.broker_sequence(1))
    assert texts(client.drain(queue)) == left


@pytest.mark.parametrize("kind", [TEMPORARY_QUEUE, TEMPORARY_TOPIC])
def test_cms_closes_with_a_consumer_on_its_temporary_destination(nms, name, kind):
    connection, temporary = nested(120, text(name)), nested(kind, text(f"{name}:1"))
    consumer = nested(122, text(name), struct.pack(">qq", 1, 1))
    assert nms.succeeds(DESTINATION, connection, temporary, b"\0", bytes(9))
    assert nms.succeeds(CONSUMER, consumer, b"\0", temporary, struct.pack(">i", 10), bytes(18))
    assert nms.succeeds(DESTINATION, connection, temporary, b"\1", bytes(9))
    assert nms.succeeds(REMOVE, connection, bytes(8))


def test_the_brokers_id_makes_a_guid_for_distributed_transactions(broker, wire_to):
    wire, offer = wire_to(broker, OPENWIRE_PORT), b"\1ActiveMQ" + struct.pack(">i", 10) + blob(bytes(4))
    wire.write(struct.pack(">I", len(offer)) + offer)
    _, info = (wire.read_bytes(int.from_bytes(wire.read_bytes(4))) for _ in range(2))
    broker_id = info[11 : 11 + int.from_bytes(info[9:11])].decode()
    numbers = [int(digits) for digits in re.search(r"(\d+)-(\d+)-(\d+):(\d+)$", broker_id).groups()]
    assert all(number < 1 << bits for number, bits in zip(numbers, (31, 63, 15, 15), strict=True))
    assert numbers[1] > 0
