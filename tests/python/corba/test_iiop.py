"""IIOP on raw sockets: every version and byte order, fragments, bad input, and the calls that the broker makes."""

import contextlib
import socket
import struct

import pytest

from support import giop
from support.giop import Giop, encapsulation
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no CORBA")

SYNTAXES = [(minor, order) for minor in range(3) for order in "><"]
LONG, DOUBLE, ANY, STRUCT, STRING, SEQUENCE, ARRAY, ALIAS, WSTRING = 3, 7, 11, 15, 18, 19, 20, 21, 27


@pytest.fixture
def dial(corba_broker, cleanup):
    return lambda *syntax, to=corba_broker: cleanup.enter_context(contextlib.closing(Giop.to(to.host, *syntax)))


def sequence_of(element):
    return encapsulation().put("II", element, 0).data


def push_long(client, proxy, number):
    return client.result(client.request(proxy, "push").put("Ii", LONG, number))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_object_answers_the_standard_questions(dial, name, syntax):
    client, missing = dial(*syntax), b"\0no such object"
    for interface, expected in [("CosEventChannelAdmin/EventChannel", 1), ("CORBA/Object", 1), ("Other", 0)]:
        reply = client.result(client.request(name.encode(), "_is_a").string(f"IDL:omg.org/{interface}:1.0"))
        assert (reply.get("B"), reply.minor) == (expected, syntax[0])
    for key, exists in [(name.encode(), True), (b"NameService", True), (missing, False)]:
        assert client.result(client.request(key, "_non_existent")).get("?") != exists
        locate = client.out().put("I", 77)
        client.send(giop.LOCATE, (locate.put("H", 0) if client.minor == 2 else locate).octets(key))
        reply = client.receive()
        assert (reply.kind, reply.get("I"), reply.get("I")) == (giop.LOCATE_REPLY, 77, exists)
    assert client.call(client.request(missing, "destroy")).fault() == "OBJECT_NOT_EXIST"
    assert client.call(client.request(name.encode(), "dance")).fault() == "BAD_OPERATION"


def test_a_target_may_be_a_profile_or_a_reference(dial):
    client = dial()
    profile = encapsulation().put("BB", 1, 0).string("host").put("H", 1).octets(b"NameService").data
    for target in (
        client.out().put("IHI", 1, 1, 0).octets(profile),
        client.out().put("IHI", 1, 2, 0).reference("host", 1, b"NameService"),
    ):
        client.send(giop.LOCATE, target)
        assert client.receive().data[-4:] == b"\0\0\0\1"


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_event_reaches_every_other_syntax(dial, name, syntax):
    consumers = [(client := dial(*other), client.proxy(name, "pull", "consumer")) for other in SYNTAXES]
    supplier = dial(*syntax)
    push = supplier.request(supplier.proxy(name, "push", "supplier"), "push")
    supplier.result(push.put("I", SEQUENCE).octets(sequence_of(DOUBLE)).put("Idd", 2, 1.5, -2.0))
    for client, proxy in consumers:
        reply = client.result(client.request(proxy, "pull"))
        assert (reply.get("I"), len(reply.octets())) == (SEQUENCE, 12)
        assert [reply.get(letter) for letter in "Idd"] == [2, 1.5, -2.0]


@pytest.mark.parametrize("syntax", SYNTAXES[2:])
def test_fragments_are_joined(dial, name, syntax):
    client, numbers = dial(*syntax), [0.5 * number for number in range(9)]
    source, sink = client.proxy(name, "pull", "consumer"), client.proxy(name, "push", "supplier")
    head = client.request(sink, "push").put("I", SEQUENCE).octets(sequence_of(DOUBLE)).put("Id", 10, -1)
    stream = client.frame(giop.REQUEST, head.data[12:], has_more=True)
    for number in numbers:
        # In 1.1 the padding takes the place of the id.
        part = (client.out().put("I", client.last_id) if client.minor == 2 else client.out()).put("d", number)
        stream += client.frame(giop.FRAGMENT, part.data[12:], has_more=number != numbers[-1])
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in stream:
        client.socket.sendall(bytes([byte]))
    assert client.receive().status == giop.NO_EXCEPTION
    reply = client.result(client.request(source, "pull"))
    assert (reply.get("I"), reply.octets() != b"", reply.get("I")) == (SEQUENCE, True, 10)
    assert [reply.get("d") for _ in range(10)] == [-1, *numbers]


def test_text_is_converted_between_code_sets(dial, name):
    modern, old = dial(), dial(1, "<")
    modern.result(modern.request(b"NameService", "_non_existent", giop.code_sets(giop.UTF_8)))
    sources = [client.proxy(name, "pull", "consumer") for client in (modern, old)]
    sink = modern.proxy(name, "push", "supplier")
    old.result(old.request(sink, "push").put("II", STRING, 0).string(b"\xe9"))
    modern.result(modern.request(sink, "push").put("II", WSTRING, 0).octets("\ufeffж".encode("utf-16-le")))
    modern.result(modern.request(sink, "push").put("II", STRING, 0).string("ж"))

    def pull(client, source):
        reply = client.result(client.request(source, "pull"))
        return reply.data[reply.position + 12 :]

    assert [pull(modern, sources[0]) for _ in range(3)] == ["é\0".encode(), "ж".encode("utf-16-be"), "ж\0".encode()]
    assert [pull(old, sources[1]) for _ in range(2)] == [b"\xe9\0", "ж\0".encode("utf-16-le")]
    assert old.call(old.request(sources[1], "pull")).fault() == "DATA_CONVERSION"
    assert modern.call(modern.request(sink, "push").put("II", STRING, 0).string(b"\xe9")).fault() == "DATA_CONVERSION"
    assert old.call(old.request(sink, "push", giop.code_sets(0x00030010))).fault() == "CODESET_INCOMPATIBLE"


def test_a_waiting_pull_holds_up_nothing_and_can_be_cancelled(dial, name):
    client = dial()
    source, sink = client.proxy(name, "pull", "consumer"), client.proxy(name, "push", "supplier")
    client.send(giop.REQUEST, client.request(source, "pull"))
    client.send(giop.CANCEL, client.out().put("I", client.last_id))
    client.send(giop.REQUEST, client.request(source, "pull"))
    waiting = client.last_id
    client.result(client.request(sink, "_non_existent"))
    client.send(giop.REQUEST, client.request(sink, "push", is_oneway=True).put("Ii", LONG, 5))
    reply = client.receive()
    assert (reply.id, reply.get("I"), reply.get("i")) == (waiting, LONG, 5)


def test_oneway_requests_outlive_their_connection(dial, name):
    consumer, supplier = dial(), dial()
    source, sink = consumer.proxy(name, "pull", "consumer"), supplier.proxy(name, "push", "supplier")
    pushes = [supplier.request(sink, "push", is_oneway=True).put("Ii", LONG, number) for number in range(200)]
    supplier.socket.sendall(b"".join(supplier.frame(giop.REQUEST, push.data[12:]) for push in pushes))
    supplier.close()
    replies = [consumer.result(consumer.request(source, "pull")) for _ in pushes]
    assert [struct.unpack(">i", reply.data[-4:])[0] for reply in replies] == list(range(200))


def nested(kind, depth, length):
    code = struct.pack(">I", 0)
    for _ in range(depth):
        code = giop.Out().put("I", kind).octets(encapsulation().align(4).raw(code).put("I", length).data).data
    return code


def holding_itself(kind, *before):
    inner = encapsulation().string("").string("")
    for text in before:
        inner.put("I", 1).string(text)
    inner.put("i", -1)
    return giop.Out().put("I", kind).octets(inner.put("i", -8 - len(inner.data)).data).data


BAD_ANYS = {
    "nothing": b"",
    "an unknown kind": struct.pack(">I", 99),
    "a huge string": struct.pack(">III", STRING, 0, 0xFFFFFFF0),
    "a huge sequence": giop.Out().put("I", SEQUENCE).octets(sequence_of(LONG)).put("I", 0xFFFFFFF0).data,
    "billions of nothing": nested(ARRAY, 3, 0xFFFFFFFF),
    "deep types": nested(SEQUENCE, 1000, 0),
    "deep anys": struct.pack(">I", ANY) * 100_000,
    "an alias of itself": holding_itself(ALIAS),
    "a struct in itself": holding_itself(STRUCT, "member"),
    "an indirection to itself": struct.pack(">ii", -1, -4),
    "an indirection to nowhere": struct.pack(">ii", -1, -1_000_000),
}


@pytest.mark.parametrize("case", BAD_ANYS)
def test_a_bad_any_gets_marshal_and_the_connection_goes_on(dial, name, case):
    client = dial()
    source, sink = client.proxy(name, "pull", "consumer"), client.proxy(name, "push", "supplier")
    assert client.call(client.request(sink, "push").raw(BAD_ANYS[case])).fault() == "MARSHAL"
    push_long(client, sink, 1)
    assert client.result(client.request(source, "pull")).data[-8:] == struct.pack(">Ii", LONG, 1)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "does not start with GIOP"),
        (b"GIOP\2\0\0\0\0\0\0\0", "GIOP 2.0 is not among"),
        (b"GIOP\1\2\0\x09\0\0\0\0", "no message of type 9"),
        (b"GIOP\1\0\0\7\0\0\0\0", "GIOP 1.0 has no message of type 7"),
        (b"GIOP\1\2\0\0\xff\xff\xff\xff", "4294967295 bytes is over the limit"),
        (b"GIOP\1\2\0\7\0\0\0\4\0\0\0\1", "belongs to no message"),
        (b"GIOP\1\0\0\0\0\0\0\4\x7f\0\0\0", "is more than the 0 bytes left"),
        (b"".join(b"GIOP\1\2\2\0\0\0\0\4" + struct.pack(">I", n) for n in range(300)), "messages are unfinished"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_closes_only_its_connection(corba_broker, dial, data, reason):
    bystander, client = dial(), dial()
    client.socket.sendall(data)
    assert client.receive().kind == giop.ERROR
    assert client.receive() is None
    corba_broker.wait_for_output(reason)
    bystander.result(bystander.request(b"NameService", "_non_existent"))


def test_endless_fragments_and_silence_end_a_connection(new_corba_broker, dial):
    broker = new_corba_broker('[limits]\nmessage_size = "1MB"\nhandshake_timeout = "1s"')
    silent, client = dial(to=broker), dial(to=broker)
    part = bytes(4 + (64 << 10))
    client.socket.sendall(client.frame(giop.REQUEST, part, True) + client.frame(giop.FRAGMENT, part, True) * 20)
    assert client.receive().kind == giop.ERROR
    broker.wait_for_output("its fragments are over the limit")
    assert silent.receive() is None


class Consumer:
    """A listener that the broker calls."""

    def __init__(self, cleanup):
        self._cleanup, self._listener = cleanup, cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(PATIENCE_SECONDS)
        self.address = (*self._listener.getsockname(), b"consumer")

    def accept(self):
        return self._cleanup.enter_context(contextlib.closing(Giop(self._listener.accept()[0])))


def take_long(line, answer=True):
    request = line.receive()
    assert (request.operation, request.object_key, request.get("I")) == ("push", b"consumer", LONG)
    if answer:
        line.send(giop.REPLY, line.reply(request))
    return request.get("i") if answer else request


@pytest.mark.parametrize("minor", range(3))
def test_calls_use_the_client_s_version_and_one_connection(dial, cleanup, name, minor):
    client, consumer = dial(), Consumer(cleanup)
    client.proxy(name, "push", "consumer", *consumer.address, minor)
    sink = client.proxy(name, "push", "supplier")
    for number in range(3):
        push_long(client, sink, number)
    line = consumer.accept()
    assert [take_long(line) for _ in range(3)] == [0, 1, 2]
    assert line.minor == minor


def test_a_call_survives_forwarding_dismissal_and_garbage(dial, cleanup, name):
    client, first, second = dial(), Consumer(cleanup), Consumer(cleanup)
    client.proxy(name, "push", "consumer", *first.address)
    push_long(client, client.proxy(name, "push", "supplier"), 7)
    line = first.accept()
    take_long(line, answer=False)
    line.socket.sendall(b"nonsense")
    line = first.accept()
    line.send(giop.REPLY, line.reply(take_long(line, answer=False), giop.FORWARD).reference(*second.address))
    line = second.accept()
    take_long(line, answer=False)
    line.send(giop.CLOSE, line.out())
    assert take_long(second.accept()) == 7


@pytest.mark.parametrize("size", [20_000, 12_000_000], ids=["written", "cut short"])
def test_an_event_that_is_too_large_for_a_consumer_s_orb_holds_up_no_other(dial, cleanup, name, size):
    """omniORB looks at the header, answers MessageError and closes."""
    client, consumer = dial(), Consumer(cleanup)
    client.proxy(name, "push", "consumer", *consumer.address)
    sink = client.proxy(name, "push", "supplier")
    client.result(client.request(sink, "push").put("II", STRING, 0).string("x" * size))
    push_long(client, sink, 7)
    line = consumer.accept()
    assert line.socket.recv(1) == b"G"
    line.send(giop.ERROR, line.out())
    line.close()
    assert take_long(consumer.accept()) == 7


def test_a_silent_consumer_is_retried_and_then_given_up(new_corba_broker, dial, cleanup, name):
    broker = new_corba_broker('[corba]\ncall_timeout = "2s"\ncall_retries = 1')
    client, silent = dial(to=broker), Consumer(cleanup)
    proxy = client.proxy(name, "push", "consumer", *silent.address)
    push_long(client, client.proxy(name, "push", "supplier"), 7)
    assert [take_long(silent.accept(), answer=False).get("i") for _ in range(2)] == [7, 7]
    wait_until(lambda: client.result(client.request(proxy, "_non_existent")).get("?"), "the proxy to go")


def test_only_listed_addresses_are_called(new_corba_broker, dial, cleanup, name):
    allowed, other = Consumer(cleanup), Consumer(cleanup)
    broker = new_corba_broker(f'[corba]\ncall_back = ["127.0.0.0/8:{allowed.address[1]}"]')
    client = dial(to=broker)
    with pytest.raises(AssertionError, match="NO_PERMISSION"):
        client.proxy(name, "push", "consumer", *other.address)
    client.proxy(name, "push", "consumer", "localhost", *allowed.address[1:])
    push_long(client, client.proxy(name, "push", "supplier"), 7)
    line = allowed.accept()
    line.send(giop.REPLY, line.reply(take_long(line, answer=False), giop.FORWARD).reference(*other.address))
    broker.wait_for_output("corba.call_back lists where it may")


def test_a_stopping_broker_dismisses_only_connections_that_await_nothing(new_corba_broker, dial, name):
    broker = new_corba_broker()
    idle, waiting = dial(to=broker), dial(to=broker)
    source = idle.proxy(name, "pull", "consumer")
    waiting.send(giop.REQUEST, waiting.request(source, "pull"))
    waiting.result(waiting.request(source, "_non_existent"))
    broker.stop()
    assert (idle.receive().kind, idle.receive()) == (giop.CLOSE, None)
    assert waiting.receive() is None


def test_references_name_the_advertised_address(new_corba_broker, dial, name):
    client = dial(to=new_corba_broker('[corba]\nadvertised_host = "events.example"\nadvertised_port = 12809'))
    reply = client.result(client.request(name.encode(), "for_consumers"))
    assert b"events.example\0\0" + struct.pack("<H", 12809) in reply.data
    assert struct.pack("<IIII", giop.UTF_8, 1, giop.LATIN_1, giop.UTF_16) in reply.data
