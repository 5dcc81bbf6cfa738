"""Many large messages arrive at once, and together are several times what the broker may hold."""

import contextlib
import http.client
import select
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
import websocket
from paho.mqtt.packettypes import PacketTypes

from support import amqp, core, fedpro, giop, talkers
from support.api import HTTP_PORT
from support.client import unique_name
from support.edges import KB, MB
from support.loose_openwire import RESPONSES, bytes_message
from support.waiting import PATIENCE_SECONDS
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("it measures Trunkline's process")

CAUSE = "while others waited for its part of memory_limit"

# Each gives a connection, a message of about that size for nobody, and a function that says whether it was answered.


def stomp_message(size):
    return frame("SEND", {"destination": "/topic/nobody", "content-length": size, "receipt": 1}, bytes(size))


def stomp(host, size):
    talker = talkers.Stomp(host)
    return talker, stomp_message(size), lambda: talker.wire.read().command == "RECEIPT"


def web_socket(host, size):
    talker, payload = talkers.WebSocket(host), stomp_message(size)
    head = bytes([0x80 | websocket.ABNF.OPCODE_BINARY, 0xFF]) + len(payload).to_bytes(8) + bytes(4)
    return talker, head + payload, lambda: b"RECEIPT" in talker.wire.read_bytes(9)


def mqtt(host, size):
    wire = talkers.Mqtt(host).wire
    return wire, wire.publish_packet("nobody", bytes(size), 1), lambda: wire.expect_ack(PacketTypes.PUBACK, 1) == 0


def amqp_frames(host, size):
    peer = (talker := talkers.Amqp(host)).peer
    handle, content = peer.sender("topic://nobody"), b"\x00\x53\x75\xb0" + size.to_bytes(4) + bytes(size)

    def transfer(at):
        fields = amqp.make("transfer", handle=handle, id=0, tag=b"0", format=0, more=at + 60 * KB < len(content))
        return peer.frame(amqp.encode(fields) + content[at : at + 60 * KB])

    frames = b"".join(map(transfer, range(0, len(content), 60 * KB)))
    return talker, frames, lambda: peer.expect("disposition").state.kind == "accepted"


def openwire(host, size):
    talker = talkers.OpenWire(host)
    command = struct.pack(">Bi?", 24, 1, True) + bytes_message(talker.name, "nobody", bytes(size), is_topic=True)
    return talker, len(command).to_bytes(4) + command, lambda: RESPONSES[talker.peer.next_kind()]


def artemis_core(host, size):
    talker = talkers.Core(host)
    return talker, core.send_bytes("nobody", size), lambda: core.read(talker.wire)[0] == core.DONE


def post(talker, target, body, header=b"X: x"):
    head = b"POST %s HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: %d\r\n\r\n" % (target, header, len(body))
    return talker, head + body, lambda: talker.wire.read_bytes(12) == b"HTTP/1.1 200"


def rest(host, size):
    return post(talkers.Http(host), b"/api/message/nobody?type=topic", bytes(size))


def tunnel(host, size):
    def command(name, inside=""):
        return f"<org.apache.activemq.command.{name}>{inside}</org.apache.activemq.command.{name}>"

    name = unique_name()
    with contextlib.closing(http.client.HTTPConnection(host, HTTP_PORT, timeout=PATIENCE_SECONDS)) as opening:
        login = command("ConnectionInfo", f"<connectionId><value>{name}</value></connectionId>")
        for method, body in ("HEAD", None), ("POST", login):
            opening.request(method, "/", body, {"clientID": name})
            with opening.getresponse() as response:
                assert (response.status, response.read()) == (200, b"")
    return post(talkers.Http(host), b"/", command("KeepAliveInfo").encode().ljust(size), f"clientID: {name}".encode())


def corba(host, size):
    client = giop.Giop.to(host)
    request = client.request(b"NameService", "_non_existent").raw(bytes(size))
    return client, client.frame(giop.REQUEST, request.data[12:]), lambda: client.receive().status == giop.NO_EXCEPTION


def hla(host, size):
    session = fedpro.Session(host)
    return session, session.frame(fedpro.LIST_MEMBERS, bytes(size)), session.answer


OTHERS = [web_socket, mqtt, amqp_frames, openwire, artemis_core, rest, tunnel, corba, hla]


@pytest.fixture
def open_senders(trial):
    def make(kind, count, size):
        serve = trial.serve_tunnels if kind is tunnel else trial.serve
        host = serve(message_bytes=100 * MB, peak_megabytes=160).host
        senders = [kind(host, size) for _ in range(count)]
        return [(trial.keep(connection).socket, data, is_answered) for connection, data, is_answered in senders]

    return make


@pytest.mark.parametrize("kind", [stomp, *(pytest.param(it, marks=pytest.mark.slow) for it in OTHERS)])
def test_all_arrive_and_cost_little_memory(open_senders, kind):
    senders = open_senders(kind, 40, 6 * MB)
    unsent = {connection: memoryview(data) for connection, data, _ in senders}
    while unsent:
        writable = select.select([], unsent, [], PATIENCE_SECONDS)[1]
        assert writable, "none is read"
        for connection in writable:
            unsent[connection] = unsent[connection][connection.send(unsent[connection][: 64 * KB]) :]
            if not unsent[connection]:
                del unsent[connection]
    assert all(is_answered() for *_, is_answered in senders)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [stomp, *OTHERS])
def test_one_that_stops_halfway_gives_way_to_one_that_waits(open_senders, trial, kind):
    senders = open_senders(kind, 2, 32 * MB)
    with ThreadPoolExecutor() as threads:
        for connection, data, _ in senders:
            threads.submit(connection.sendall, data[:-MB])
        assert trial.send()
        [ended], _, _ = select.select([connection for connection, *_ in senders], [], [], PATIENCE_SECONDS)
    if kind in (mqtt, artemis_core, corba):
        # These have no way to say why.
        trial.broker.wait_for_output(CAUSE)
    else:
        assert CAUSE.encode() in ended.recv(1 << 16)
    [(connection, data, is_answered)] = [sender for sender in senders if sender[0] is not ended]
    connection.sendall(data[-MB:])
    assert is_answered()
