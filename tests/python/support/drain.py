"""Runs `trunkline drain` through relays that can kill it, or a broker, at a chosen frame."""

import contextlib
import json
import socket
import subprocess
import threading

from support.broker import OPENWIRE_PORT, TRUNKLINE, trunkline, unused_host

# The type codes of OpenWire's TransactionInfo and its operation.
TRANSACTION, COMMIT = 7, 2


def is_commit(frame):
    return frame[4] == TRANSACTION and frame[-1] == COMMIT


class Tripwire:
    """Stands between the drain and a broker, and acts at one frame of the drain's."""

    def __init__(self, broker):
        self.broker = broker
        self.listener = socket.create_server((unused_host(), 0))
        self.url = "tcp://{}:{}".format(*self.listener.getsockname())
        self.trap = None
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self.listener.accept()[0]], daemon=True).start()

    def _relay(self, near):
        address = (self.broker.host, OPENWIRE_PORT)
        with (
            contextlib.suppress(OSError),
            near,
            socket.create_connection(address) as far,
            near.makefile("rb") as frames,
        ):
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_cut = threading.Event()
            answers = threading.Thread(target=self._answer, args=[far, near, is_cut], daemon=True)
            answers.start()
            with contextlib.suppress(OSError):
                while prefix := frames.read(4):
                    if prefix == b"ARTE":
                        # Core's greeting has no size.
                        far.sendall(prefix + frames.read(3))
                        continue
                    frame = prefix + frames.read(int.from_bytes(prefix, "big"))
                    if (trap := self.trap) and trap.springs(frame):
                        is_cut.set()
                        far.sendall(frame if trap.passes else b"")
                        trap.action()
                        break
                    far.sendall(frame)
            far.shutdown(socket.SHUT_WR)
            answers.join()

    @staticmethod
    def _answer(far, near, is_cut):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 16):
                with contextlib.suppress(OSError):
                    near.sendall(b"" if is_cut.is_set() else data)
            near.shutdown(socket.SHUT_RDWR)


class Trap:
    def __init__(self, matches, count, passes, action):
        self.matches, self.count, self.passes, self.action = matches, count, passes, action

    def springs(self, frame):
        if not self.matches(frame):
            return False
        self.count -= 1
        return self.count == 0


class Move:
    def __init__(self, old, new):
        self.old, self.new = Tripwire(old), Tripwire(new)
        self.arguments = ["drain", self.old.url, "--to", self.new.url, "--json"]

    def close(self):
        self.old.close()
        self.new.close()

    def finish(self, *options, status=0):
        result = trunkline(*self.arguments, *options)
        assert result.returncode == status, result.stdout + result.stderr
        return json.loads(result.stdout)

    def interrupt(self, side, *, passes, count=1, at=is_commit, kills_broker=False):
        """SIGKILLs the drain, or that side's broker, at a frame that the broker either gets or does not."""
        started = []
        side.trap = Trap(at, count, passes, lambda: (side.broker.process if kills_broker else started[0]).kill())
        with subprocess.Popen([TRUNKLINE, *self.arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as drain:
            started.append(drain)
            output = drain.communicate()[0]
        assert side.trap.count <= 0, output
        assert drain.returncode != 0
        side.trap = None
        if kills_broker:
            side.broker.restart()
