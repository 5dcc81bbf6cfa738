"""An AMQP peer that sends exactly the frames it is told to. Qpid Proton encodes and decodes the values."""

import socket
import struct
from types import SimpleNamespace

from proton import UNDESCRIBED, Array, Data, Described, Message, symbol, ubyte, uint, ulong, ushort

from support.client import unique_name
from support.waiting import PATIENCE_SECONDS

AMQP_PORT = 5672
AMQP_HEADER = b"AMQP\x00\x01\x00\x00"
SASL_HEADER = b"AMQP\x03\x01\x00\x00"
RECEIVER = True
SENDER = False

COMPOSITES = {
    "open": (0x10, "container_id hostname max_frame_size channel_max idle_time_out _ _ offered desired properties"),
    "begin": (0x11, "remote_channel next_outgoing_id incoming_window outgoing_window handle_max"),
    "attach": (0x12, "name handle role snd_mode rcv_mode source target _ _ initial_count max_message_size _ desired"),
    "flow": (
        0x13,
        "next_incoming_id incoming_window next_outgoing_id outgoing_window handle count credit _ drain echo",
    ),
    "transfer": (0x14, "handle id tag format settled more _ state _ aborted"),
    "disposition": (0x15, "role first last settled state"),
    "detach": (0x16, "handle closed error"),
    "end": (0x17, "error"),
    "close": (0x18, "error"),
    "error": (0x1D, "condition description info"),
    "accepted": (0x24, ""),
    "rejected": (0x25, "error"),
    "released": (0x26, ""),
    "modified": (0x27, "failed undeliverable"),
    "source": (0x28, "address durable expiry _ dynamic _ distribution filter default_outcome outcomes capabilities"),
    "target": (0x29, "address durable expiry _ dynamic _ capabilities"),
    "coordinator": (0x30, "capabilities"),
    "declare": (0x31, "global_id"),
    "discharge": (0x32, "txn_id fail"),
    "declared": (0x33, "txn_id"),
    "transactional": (0x34, "txn_id outcome"),
    "sasl_mechanisms": (0x40, "mechanisms"),
    "sasl_init": (0x41, "mechanism response"),
    "sasl_challenge": (0x42, "challenge"),
    "sasl_response": (0x43, "response"),
    "sasl_outcome": (0x44, "code"),
}
NOT_UINT = {"channel_max": ushort, "snd_mode": ubyte, "rcv_mode": ubyte, "max_message_size": ulong}


def make(kind, **fields):
    code, names = COMPOSITES[kind]
    assert set(fields) <= set(names.split())
    typed = {name: NOT_UINT.get(name, uint)(value) if type(value) is int else value for name, value in fields.items()}
    return Described(ulong(code), [typed.get(name) for name in names.split()])


def symbols(*names):
    return Array(UNDESCRIBED, Data.SYMBOL, *map(symbol, names))


def encode(value):
    data = Data()
    data.put_object(value)
    return bytes(data.encode())


def section(code, value):
    return encode(Described(ulong(code), value))


def text(body, **fields):
    return bytes(Message(body=body, **fields).encode())


def _named(value):
    if isinstance(value, memoryview):
        return bytes(value)
    for kind, (code, names) in COMPOSITES.items():
        if isinstance(value, Described) and value.descriptor == code:
            fields = dict(zip(names.split(), map(_named, value.value), strict=False))
            return SimpleNamespace(**dict.fromkeys(names.split()) | fields, kind=kind)
    return value


class Peer:
    def __init__(self, host, tls=None):
        self.socket = socket.create_connection((host, AMQP_PORT), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls is not None:
            self.socket = tls.wrap_socket(self.socket)
        self._input = self.socket.makefile("rb")
        self.window = 1 << 30
        self._last_handle = -1
        self._free_handles = []
        self._last_id = -1
        self._frames_sent = 0
        self._frames_seen = 0
        self._counts = {}

    def drop(self):
        self._input.close()
        self.socket.close()

    def read(self, size):
        return self._input.read(size)

    def greet(self, header=AMQP_HEADER):
        self.socket.sendall(header)
        assert self.read(8) == header
        return self

    def open(self, window=None, **fields):
        """Opens the connection and a session on channel 0."""
        self.greet().send("open", **{"container_id": unique_name()} | fields)
        self.opened = self.expect("open")
        self.window = self.window if window is None else window
        self.begin(0)
        return self

    def begin(self, channel):
        self.send("begin", channel=channel, next_outgoing_id=0, incoming_window=self.window, outgoing_window=1 << 30)
        self.expect("begin")

    @staticmethod
    def frame(body, channel=0, frame_type=0):
        return struct.pack(">IBBH", 8 + len(body), 2, frame_type, channel) + body

    def send(self, kind, payload=b"", channel=0, **fields):
        self._frames_sent += kind == "transfer"
        self.socket.sendall(self.frame(encode(make(kind, **fields)) + payload, channel, kind.startswith("sasl")))

    def next(self):
        size, offset, _, channel = struct.unpack(">IBBH", self.read(8))
        body = self.read(size - 8)[offset * 4 - 8 :]
        if not body:
            return SimpleNamespace(kind="empty")
        data = Data()
        used = data.decode(body)
        frame = _named(data.get_object())
        frame.payload, frame.channel, frame.size = body[used:], channel, size
        if frame.kind == "transfer":
            self._frames_seen += 1
            self._counts[frame.handle] = self._counts.get(frame.handle, 0) + (not frame.more)
        elif frame.kind == "flow" and frame.handle in self._counts:
            self._counts[frame.handle] = frame.count
        return frame

    def expect(self, kind):
        """The next frame, passing over keep-alives and flows."""
        while (frame := self.next()).kind != kind:
            assert frame.kind in ("empty", "flow"), f"expected {kind}, got {frame}"
        return frame

    def condition(self, kind):
        return self.expect(kind).error.condition

    def attach(self, role, **fields):
        """Returns the handle. The broker's answer is left in `attached`."""
        self._last_handle += not self._free_handles
        handle = self._free_handles.pop() if self._free_handles else self._last_handle
        self.send("attach", **{"name": unique_name()} | fields, handle=handle, role=role)
        self.attached = self.expect("attach")
        assert self.attached.handle == handle, "these tests rely on both ends choosing the same handles"
        return handle

    def sender(self, address=None, target=None, **fields):
        target = target or make("target", address=address)
        handle = self.attach(SENDER, source=make("source"), target=target, initial_count=0, **fields)
        assert self.expect("flow").credit > 0
        return handle

    def receiver(self, address=None, credit=100, source=None, **fields):
        source = source or make("source", address=address)
        handle = self.attach(RECEIVER, source=source, target=make("target"), **fields)
        self._counts[handle] = 0
        self.flow(handle, credit)
        return handle

    def flow(self, handle=None, credit=None, **fields):
        session = {"next_incoming_id": self._frames_seen, "incoming_window": self.window}
        session |= {"next_outgoing_id": self._frames_sent, "outgoing_window": 1 << 30}
        self.send("flow", **session, handle=handle, count=self._counts.get(handle), credit=credit, **fields)

    def transfer(self, handle, payload, **fields):
        self._last_id += 1
        self.send(
            "transfer", payload, **{"format": 0} | fields, handle=handle, id=self._last_id, tag=b"%d" % self._last_id
        )

    def outcome(self, handle, payload, **fields):
        self.transfer(handle, payload, **fields)
        return self.expect("disposition").state

    def put(self, address, *bodies, **fields):
        handle = self.sender(address)
        for body in bodies:
            assert self.outcome(handle, text(body, **fields)).kind == "accepted"

    def get(self):
        """The next delivery, with its decoded `message`."""
        first = last = self.expect("transfer")
        while last.more:
            last = self.expect("transfer")
            first.payload += last.payload
        first.message = Message()
        first.message.decode(first.payload)
        return first

    def settle(self, first, state, last=None, settled=True):
        self.send("disposition", role=RECEIVER, first=int(first), last=last, settled=settled, state=state)

    def drain(self, handle, credit=100):
        """Asks for all that a link can get now. Returns each message's body and delivery count."""
        self.flow(handle, credit, drain=True)
        found = []
        while not ((frame := self.next()).kind == "flow" and frame.handle == handle and frame.credit == 0):
            assert frame.kind in ("flow", "transfer"), frame
            if frame.kind == "transfer":
                message = Message()
                message.decode(frame.payload)
                found.append((message.body, message.delivery_count))
        return found

    def contents(self, address):
        return self.drain(self.receiver(address, credit=0))

    def detach(self, handle, closed=True):
        self.send("detach", handle=handle, closed=closed)
        self._free_handles.append(handle)
        self._counts.pop(handle, None)
        return self.expect("detach")

    def declare(self):
        """Returns the coordinator's handle and a transaction's id."""
        coordinator = self.sender(target=make("coordinator"))
        return coordinator, self.outcome(coordinator, section(0x77, make("declare"))).txn_id

    def discharge(self, coordinator, txn_id, fail=False):
        return self.outcome(coordinator, section(0x77, make("discharge", txn_id=txn_id, fail=fail)))
