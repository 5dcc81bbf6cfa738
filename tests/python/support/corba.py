"""What the CORBA tests share."""

import importlib
import os
import subprocess
import sys

from support.broker import ROOT

CORBA_PORT = 2809
OMNIORB = ROOT / "target/omniorb"


def compile_idl(path, directory, module):
    """Makes omniORBpy's stubs for a file, and returns one of its modules."""
    environment = os.environ | {"PATH": f"{OMNIORB / 'bin'}:{os.environ['PATH']}"}
    subprocess.run(["omniidl", "-bpython", f"-C{directory}", path], env=environment, check=True)
    sys.path.append(str(directory))
    return importlib.import_module(module)
