"""Fixtures for high availability."""

import contextlib

import pytest

from support.group import Group
from support.postgresql import Postgres


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, authority):
    """One server for all the tests. It offers TLS, with a certificate for its address."""
    server = Postgres(tmp_path_factory.mktemp("postgresql"))
    identity = authority.issue("database", host=server.hosts[0])
    server.options += ["-c", "ssl=on", "-c", f"ssl_cert_file={identity.certificate}"]
    server.options += ["-c", f"ssl_key_file={identity.key}"]
    # No test here cuts the power, and beside other tests' writes a sync can outlast a lease.
    server.options += ["-c", "fsync=off"]
    with contextlib.closing(server):
        server.start()
        yield server


@pytest.fixture
def new_group(request, tmp_path_factory, cleanup):
    """Starts a `Group`. A database's lease is as short as it can be, unless another is given."""

    def make(mode, *options, **settings):
        if mode == "database":
            settings = {"postgres": request.getfixturevalue("postgres"), "lease": "1s"} | settings
        group = Group(mode, tmp_path_factory.mktemp(mode), options, **settings)
        return cleanup.enter_context(contextlib.closing(group)).start()

    return make
