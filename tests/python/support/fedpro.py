"""HLA's Federate Protocol by hand, for what no federate will send."""

import struct

from support.talkers import HLA_PORT
from support.wire import Wire

HEADER = struct.Struct(">IIQII")
NEW_SESSION, CALL, RESPONSE = 1, 20, 21
CONNECT, LOG_IN, CREATE, LIST_MEMBERS, JOIN, REGISTER_POINT, SEND_INTERACTION = 1, 2, 8, 14, 15, 20, 64
PUBLISH_ATTRIBUTES, GET_OBJECT_CLASS, GET_ATTRIBUTE = 35, 126, 131


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    content = content.encode() if isinstance(content, str) else content
    return varint(number << 3 | 2) + varint(len(content)) + content


def fields(*contents):
    return b"".join(field(number, content) for number, content in enumerate(contents, 1))


def modules(*texts):
    return b"".join(field(1, field(1, fields(f"{at}.xml", text))) for at, text in enumerate(texts))


def credentials(user, password):
    text = f"{user}:{password}"
    return fields("HLAplainTextPassword", len(text).to_bytes(4) + text.encode("utf-16-be"))


class Session(Wire):
    def __init__(self, host):
        super().__init__(host, HLA_PORT)
        self.write(HEADER.pack(28, 0, 0, 1 << 31, NEW_SESSION) + struct.pack(">I", 1))
        answer = self.read_bytes(28)
        self.id, self.is_open, self._sequence = HEADER.unpack_from(answer)[2], answer[24:] == bytes(4), 0

    def frame(self, call, *arguments):
        return self._frame(call, fields(*arguments))

    def _frame(self, call, encoded):
        body, self._sequence = field(call, encoded), self._sequence + 1
        return HEADER.pack(HEADER.size + len(body), self._sequence, self.id, 1 << 31, CALL) + body

    def answer(self):
        """The next response, after any callbacks."""
        while True:
            size, *_, kind = HEADER.unpack(self.read_bytes(HEADER.size))
            body = self.read_bytes(size - HEADER.size)
            if kind == RESPONSE:
                return body[4:]

    def succeeds(self, call, *arguments):
        return self.succeeds_with(call, fields(*arguments))

    def succeeds_with(self, call, encoded):
        self.write(self._frame(call, encoded))
        # An exception is the response's first field.
        return self.answer()[0] != 1 << 3 | 2
