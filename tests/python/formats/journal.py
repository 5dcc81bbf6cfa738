"""Reads a journal as docs/storage.md and docs/records.md describe it, to tell which kinds of thing it holds."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

RECORD, SKIP, BATCH, END = 0x40000000, 0x80000000, 0xF5BA7C41, 0xCAE0D19E
HEADER_BYTES, CHUNK_BYTES = 24, 64 << 10
POINTER = b"\xff\xff\xff\xffPART"


@dataclass
class Record:
    index: int
    file: Path
    end: int
    data: bytes


class Fields(io.BytesIO):
    def has_more(self):
        return self.tell() < len(self.getbuffer())

    def byte(self):
        return self.read(1)[0]

    def number(self):
        first = self.byte()
        return first if first < 128 else first - 128 + (self.number() << 7)

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def sized(self):
        return self.read(self.number())

    def optional(self):
        return self.sized() if self.byte() else None

    def address(self):
        return self.byte(), self.sized()

    def definition(self):
        if (kind := self.byte()) != 1:
            self.address()
            return kind
        self.byte(), self.address()
        if self.byte():
            self.optional(), self.sized()
        self.optional(), self.optional()
        return kind


class Journal:
    def __init__(self, directory):
        manifest = (directory / "manifest-a").read_bytes()
        words = struct.unpack_from(f"<{struct.unpack_from('<I', manifest, HEADER_BYTES)[0] // 8}Q", manifest, 32)
        self._checkpoint, self.replay_from = directory / f"checkpoint-{words[4]:016x}", words[5]
        entries = words[7 + -(-(words[2] >> 32) // 8) :]
        self.kinds, self.notes, self.records = set(), [], []
        for at in range(0, len(entries), 10):
            self._read_segment(directory, *entries[at : at + 10])
        self._read_checkpoint()
        for record in self.records:
            self._read_record(record)

    def _read_segment(self, directory, number, _generation, index, alignment, flags, _next, end, *_tally):
        data = (file := directory / f"segment-{number:010}").read_bytes()
        at = HEADER_BYTES if flags & 2 else alignment
        while at < (end if flags & 1 else len(data)) and (word := struct.unpack_from("<I", data, at)[0]):
            if word == BATCH:
                frame, at = "BATCH", at + 8
            elif word == END:
                frame, at = "END", -(-(at + 4) // alignment) * alignment
            elif word & SKIP:
                frame, at, index = "SKIP", at + 4, index + word - SKIP
            else:
                self.records.append(Record(index, file, at + 8 + word - RECORD, data[at + 8 : at + 8 + word - RECORD]))
                frame, at, index = "RECORD", self.records[-1].end, index + 1
            self.kinds.add(("frame", frame.title()))

    def _read_checkpoint(self):
        data = self._checkpoint.read_bytes()[HEADER_BYTES:]
        state = Fields(b"".join(data[at : at + CHUNK_BYTES + 4][:-4] for at in range(0, len(data), CHUNK_BYTES + 4)))
        while state.has_more():
            kind, section = state.byte(), Fields(state.read(int.from_bytes(state.read(4))))
            self.kinds.add(("section", kind))
            if kind == 2:
                section.number()
                self.kinds.add(("definition", section.definition()))
            elif kind == 7:
                self.notes.append((section.sized(), section.read(), None))

    def _read_record(self, record):
        if record.data.startswith(POINTER):
            self.kinds.add(("frame", "Pointer"))
            return
        size = int.from_bytes(record.data[:4])
        operations, message = Fields(record.data[4 : 4 + size]), record.data[4 + size :]
        if message and not operations.getvalue().startswith(b"\x09"):
            self.kinds.add(("message", message[0]))
        # The operations before the checkpoint are never read again.
        while operations.has_more() and record.index >= self.replay_from:
            self.kinds.add(("operation", code := operations.byte()))
            operations.number()
            match code:
                case 1:
                    operations.definition()
                case 3:
                    operations.numbers(7), operations.byte()
                case 4 | 5:
                    operations.numbers(operations.number() * (code - 3))
                case 6:
                    operations.sized()
                case 7:
                    operations.read(16)
                case 8:
                    key, value = operations.sized(), operations.optional()
                    self.notes += [(key, value, record)] * (value is not None)
                case 9:
                    operations.address()

    def cut_after_note(self, prefix):
        """Leaves the journal as a crash would have, just after the first record that sets such a note."""
        last = next(record for key, _, record in self.notes if record and key.startswith(prefix))
        assert last.file == self.records[-1].file, "the note is not in the last segment"
        data = last.file.read_bytes()
        last.file.write_bytes(data[: last.end].ljust(len(data), b"\0"))
