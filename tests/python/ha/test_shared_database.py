"""Nodes with the same --store."""

import socket

import pytest

from support.api import Api
from support.broker import refusal
from support.certificates import Authority
from support.client import Disconnected, texts
from support.commands import Cli
from support.group import is_ready
from support.postgresql import FAST, IMMEDIATE, PASSWORD, PORT

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's store")


@pytest.mark.parametrize("how", [FAST, IMMEDIATE])
def test_a_restart_of_the_database_drops_no_client_and_no_message(new_group, postgres, connect_to, how):
    group = new_group("database")
    client = connect_to(node := group.active())
    bodies = [str(number) for number in range(300)]
    client.send_all("/queue/q", bodies[:100], persistent="true")
    for body in bodies[100:200]:
        client.stomp.send("/queue/q", body, persistent="true")
    postgres.stop(how)
    client.stomp.send("/queue/q", bodies[200], persistent="true", receipt="waits")
    node.wait_for_output("a write to the database has failed")
    assert client.inbox.answers.empty()
    postgres.start()
    assert client.answer().headers["receipt-id"] == "waits"
    client.send_all("/queue/q", bodies[201:], persistent="true")

    assert node.stop() == 0
    assert texts(connect_to(group.active()).drain("/queue/q")) == bodies
    assert not any(PASSWORD in node.output() for node in group.nodes)


def test_a_login_that_takes_longer_than_the_lease_drops_no_client(new_group, postgres, connect_to, cleanup):
    group = new_group("database", size=1, lease="2s")
    client = connect_to(node := group.active())
    postgres.stop()
    cleanup.callback(postgres.start)
    cleanup.callback(postgres.stop)
    postgres.start("-c", "pre_auth_delay=2")
    node.wait_for_output("the database answers again")
    client.send("/queue/q", "after", persistent="true")
    assert "the broker has stopped" not in node.output()


def test_a_node_that_is_cut_off_during_a_restart_does_not_wait_it_out(new_group, postgres, connect_to, cleanup):
    client = connect_to(node := new_group("database", size=1).active())
    postgres.stop()
    cleanup.callback(postgres.start)
    with socket.create_server((postgres.hosts[0], PORT)):
        client.wait_closed()
    node.wait_for_output("could not be renewed")


def test_a_write_in_an_epoch_that_is_over_is_refused(new_group, postgres, connect_to):
    group = new_group("database", size=1, lease="3600s")
    client = connect_to(node := group.active())
    client.send("/queue/q", "before", persistent="true")
    # As a successor does. The holder's own clock gives it an hour yet, so only the fence can stop it.
    for table in ("trunkline_lease", "trunkline_log"):
        postgres.sql(f"UPDATE {group.schema}.{table} SET epoch = epoch + 1")
    with pytest.raises(Disconnected):
        client.send("/queue/q", "after", persistent="true")
    node.wait_for_output("another node has taken the lease")
    # Its own name is still in the lease, so it need not wait.
    assert texts(connect_to(group.active()).drain("/queue/q")) == ["before"]
    assert "pg_dump" in Cli(node).fails("backup", node.directory / "archive")
    assert PASSWORD not in Api(node).request("GET", "/api/v1/status").text


def test_damage_and_a_newer_format_are_refused(new_group, postgres, connect_to, tmp_path):
    group = new_group("database", size=1)
    connect_to(group.active()).send("/queue/q", "x", persistent="true")
    assert group.active().stop() == 0
    store = ["--store", postgres.url(schema=group.schema)]
    postgres.sql(f"UPDATE {group.schema}.trunkline_batches SET records = set_byte(records, 9, 77)")
    assert "fails its checksum" in refusal(tmp_path, *store)
    postgres.sql(f"UPDATE {group.schema}.trunkline_log SET format = 2")
    assert "has format version 2" in refusal(tmp_path, *store)


def test_tls_checks_the_database(new_group, postgres, authority, tmp_path):
    new_group("database", size=1, sslmode="verify-full", sslrootcert=authority.certificate).active()
    in_use = (
        "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'trunkline'"
    )
    assert postgres.sql(in_use) == "t"
    stranger = Authority(tmp_path, "stranger").certificate
    assert "certificate" in refusal(tmp_path, "--store", postgres.url(sslmode="verify-full", sslrootcert=stranger))
    assert "absent.pem" in refusal(tmp_path, "--store", postgres.url(sslrootcert="absent.pem"))


def test_mistakes_are_named_and_the_password_is_not(postgres, tmp_path):
    wrong = postgres.url(password="hunter2")
    (tmp_path / "trunkline.toml").write_text(f'stoer = "{wrong}"\n')
    for arguments, cause in [
        (["--store", wrong], "password authentication failed"),
        (["--store", postgres.url().removesuffix("postgres") + "absent"], '"absent" does not exist'),
        (["--store", "mysql://app:hunter2@127.0.0.1/mq"], "not a PostgreSQL URL"),
        (["--config", "trunkline.toml"], "did you mean `store`?"),
    ]:
        complaint = refusal(tmp_path, *arguments)
        assert cause in complaint
        assert "hunter2" not in complaint
        assert PASSWORD not in complaint


def test_a_node_waits_for_a_database_that_is_not_up_yet(new_group, postgres):
    postgres.stop()
    try:
        [node] = new_group("database", size=1).nodes
        node.wait_for_output("waiting for the database")
        assert not is_ready(node)
    finally:
        postgres.start()
    node.wait_for_output("this node is now active")
