"""GIOP by hand, for what no ORB will send."""

import socket
import struct

from support.corba import CORBA_PORT
from support.waiting import PATIENCE_SECONDS

REQUEST, REPLY, CANCEL, LOCATE, LOCATE_REPLY, CLOSE, ERROR, FRAGMENT = range(8)
NO_EXCEPTION, USER_EXCEPTION, SYSTEM_EXCEPTION, FORWARD = range(4)
LATIN_1, UTF_8, UTF_16 = 0x00010001, 0x05010001, 0x00010109


class Out:
    """`put` takes the letters of `struct`."""

    def __init__(self, order=">", start=b""):
        self.order, self.data = order, bytearray(start)

    def align(self, size):
        self.data += b"\xee" * (-len(self.data) % size)
        return self

    def put(self, letters, *values):
        for letter, value in zip(letters, values, strict=True):
            self.align(struct.calcsize(">" + letter)).data += struct.pack(self.order + letter, value)
        return self

    def raw(self, data):
        self.data += data
        return self

    def octets(self, data):
        return self.put("I", len(data)).raw(data)

    def string(self, text):
        return self.octets((text.encode() if isinstance(text, str) else text) + b"\0")

    def reference(self, host, port, key, minor=2):
        profile = encapsulation().put("BB", 1, minor).string(host).put("H", port).octets(key)
        return self.string("").put("II", 1, 0).octets((profile.put("I", 0) if minor else profile).data)


def encapsulation():
    return Out(">", b"\0")


class In:
    def __init__(self, data, order, position):
        self.data, self.order, self.position = data, order, position

    def get(self, letter):
        size = struct.calcsize(">" + letter)
        self.position += -self.position % size + size
        return struct.unpack_from(self.order + letter, self.data, self.position - size)[0]

    def octets(self):
        size = self.get("I")
        self.position += size
        return self.data[self.position - size : self.position]

    def string(self):
        return self.octets()[:-1]

    def contexts(self):
        return {self.get("I"): self.octets() for _ in range(self.get("I"))}

    def key(self):
        return self.place()[1]

    def place(self):
        """Reads a reference, and returns its port and key."""
        self.string()
        profile = self.contexts()[0]
        inner = In(profile, "><"[profile[0]], 3)
        inner.string()
        return inner.get("H"), inner.octets()


class Message(In):
    def __init__(self, data):
        super().__init__(data, "><"[data[6] & 1], 12)
        self.minor, self.kind = data[5], data[7]
        if self.kind not in (REQUEST, REPLY):
            return
        self.service_contexts = self.contexts() if self.minor < 2 else {}
        self.id = self.get("I")
        if self.kind == REPLY:
            self.status = self.get("I")
        else:
            self.position += 8 if self.minor == 2 else 1
            self.object_key, self.operation = self.octets(), self.string().decode()
        if self.minor == 2:
            self.service_contexts = self.contexts()
            self.position += -self.position % 8
        elif self.kind == REQUEST:
            self.octets()

    def fault(self):
        assert self.status == SYSTEM_EXCEPTION
        return self.string().decode().split("/")[-1].removesuffix(":1.0")


class Giop:
    def __init__(self, connection, minor=2, order=">"):
        self.socket, self.minor, self.order, self.last_id = connection, minor, order, 0
        self.socket.settimeout(PATIENCE_SECONDS)

    @classmethod
    def to(cls, host, *syntax):
        return cls(socket.create_connection((host, CORBA_PORT)), *syntax)

    def close(self):
        self.socket.close()

    def out(self):
        """For a body. Its first bytes stand for the header."""
        return Out(self.order, bytes(12))

    def frame(self, kind, body, has_more=False):
        flags = (self.order == "<") + 2 * has_more
        return b"GIOP" + struct.pack(self.order + "BBBBI", 1, self.minor, flags, kind, len(body)) + body

    def send(self, kind, out):
        self.socket.sendall(self.frame(kind, out.data[12:]))

    def request(self, key, operation, contexts=(), is_oneway=False):
        """The arguments are added to what it returns."""
        self.last_id += 1
        out = self.out()
        if self.minor == 2:
            out.put("IBBBBH", self.last_id, 0 if is_oneway else 3, 0, 0, 0, 0).octets(key).string(operation)
        out.put("I", len(contexts))
        for number, data in contexts:
            out.put("I", number).octets(data)
        if self.minor == 2:
            return out.align(8)
        return out.put("I?", self.last_id, not is_oneway).octets(key).string(operation).octets(b"")

    def reply(self, request, status=NO_EXCEPTION):
        self.minor = request.minor
        return self.out().put("III", *((request.id, status, 0) if self.minor == 2 else (0, request.id, status)))

    def _read(self, size):
        data = b""
        while len(data) < size and (more := self.socket.recv(size - len(data))):
            data += more
        return data

    def receive(self):
        """`None` if the connection is closed."""
        if not (header := self._read(12)):
            return None
        return Message(header + self._read(struct.unpack("><"[header[6] & 1] + "I", header[8:])[0]))

    def call(self, out):
        self.send(REQUEST, out)
        return self.receive()

    def result(self, out):
        reply = self.call(out)
        assert (reply.id, reply.status) == (self.last_id, NO_EXCEPTION), reply.data
        return reply

    def proxy(self, channel, style, client, *reference):
        """Connects a proxy of the Event Service to a nil client, or to one at a host, port and key."""
        admin = self.result(self.request(channel.encode(), f"for_{client}s")).key()
        other = "supplier" if client == "consumer" else "consumer"
        proxy = self.result(self.request(admin, f"obtain_{style}_{other}")).key()
        connect = self.request(proxy, f"connect_{style}_{client}")
        self.result(connect.reference(*reference) if reference else connect.string("").put("I", 0))
        return proxy


def code_sets(narrow):
    return [(1, encapsulation().put("II", narrow, UTF_16).data)]


def gssup(user, password):
    """CSIv2's context for a user's name and password."""
    inner = encapsulation().octets(user.encode()).octets(password.encode()).octets(b"").data
    token = bytes.fromhex("0606678102010101") + inner
    return [(15, encapsulation().put("hQII?", 0, 0, 0, 0, True).octets(bytes([0x60, len(token)]) + token).data)]
