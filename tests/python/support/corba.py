"""What the CORBA tests share."""

import functools
import importlib
import os
import struct
import subprocess
import sys
import tempfile

from support.broker import ROOT
from support.waiting import PATIENCE_SECONDS

CORBA_PORT = 2809
OMNIORB = ROOT / "target/omniorb"
ZOO_IDL = ROOT / "tests/python/corba/zoo.idl"


@functools.cache
def the_orb():
    """Its servants listen on 127.0.0.1: `servant._this()` gives a reference that a broker can call."""
    from omniORB import CORBA

    options = {"endPoint": "giop:tcp:127.0.0.1:", "nativeCharCodeSet": "UTF-8", "giopMaxMsgSize": 64 << 20}
    options["clientCallTimeOutPeriod"] = PATIENCE_SECONDS * 1000
    orb = CORBA.ORB_init([word for name, value in options.items() for word in (f"-ORB{name}", str(value))])
    orb.resolve_initial_references("RootPOA").the_POAManager.activate()
    return orb


def compile_idl(path, directory, module):
    """Makes omniORBpy's stubs for a file, and returns one of its modules."""
    environment = os.environ | {"PATH": f"{OMNIORB / 'bin'}:{os.environ['PATH']}"}
    subprocess.run(["omniidl", "-bpython", f"-C{directory}", path], env=environment, check=True)
    sys.path.append(str(directory))
    return importlib.import_module(module)


@functools.cache
def zoo():
    """The module of `tests/python/corba/zoo.idl`."""
    with tempfile.TemporaryDirectory() as directory:
        module = compile_idl(ZOO_IDL, directory, "Zoo")
        importlib.import_module("Zoo__POA")
        return module


def plain(value):
    """omniORB's values have no equality of their own."""
    if hasattr(value, "typecode"):
        return (value.typecode().kind(), plain(value.value()))
    if isinstance(value, list | tuple):
        return [plain(element) for element in value]
    if hasattr(value, "_d"):
        return (value._d, plain(value._v))
    is_struct = hasattr(value, "_NP_RepositoryId") and hasattr(value, "__dict__")
    return {name: plain(member) for name, member in vars(value).items()} if is_struct else value


def everything():
    from omniORB import CORBA

    z = zoo()
    return z.Everything(
        *(
            7,
            "c",
            "ж",
            True,
            struct.unpack("f", struct.pack("f", 0.1))[0],
            2**64 - 1,
            "café",
            z.middle,
            [z.Point(1, 1.5), z.Point(-2, 2.5)],
        ),
        *([[1, 2, 3], [4, 5, 6]], CORBA.fixed("-123.45"), z.Choice(2, "two"), z.Mood(z.high, "lalalà 𝄞")),
        z.Tree("root", [z.Tree("left", [z.Tree("leaf", [])]), z.Tree("right", [])]),
        *([z.low, z.high], [z.Pair("size", CORBA.Any(CORBA.TC_long, 12))], b"\0\1\2"),
        CORBA.Any(CORBA.TypeCode(z.Choice), z.Choice(9, False)),
    )
