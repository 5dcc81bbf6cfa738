"""`trunkline user`, starting safely, changes that reach open connections, and the audit log."""

import json
import os
import pty
import subprocess
import termios

import pytest

from support.broker import TRUNKLINE, refusal, trunkline
from support.client import Refused
from support.logins import PROTOCOLS, Denied, Mqtt5, NotAdmitted
from support.secured import change_user, password_of, rule, user_command, users
from support.waiting import PATIENCE_SECONDS, wait_until
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's own program")


def test_users_are_added_listed_and_removed(tmp_path):
    data, odd = tmp_path / "new/data", 'o"dd \\ é'
    change_user(data, "add", "ann", "--group", "a,b", "--group", "c")
    change_user(data, "add", odd, "--certificate", "cn=app, O=Example", "--no-password")
    assert json.loads(user_command(data, "ls", "--json").stdout) == [
        {"name": "ann", "groups": ["a", "b", "c"], "password": True, "certificates": []},
        {"name": odd, "groups": [], "password": False, "certificates": ["CN=app,O=Example"]},
    ]
    text = (data / "users.toml").read_text()
    assert ("version = 1" in text, "$argon2id$" in text, password_of("ann") in text) == (True, True, False)
    assert (data / "users.toml").stat().st_mode & 0o777 == 0o600
    change_user(data, "rm", odd)
    assert [line.split()[0] for line in user_command(data, "ls").stdout.splitlines()] == ["NAME", "ann"]
    for arguments, typed, complaint in (
        (["add", "ann"], "again\n", "already exists"),
        (["add", "bob"], "", "empty"),
        (["add", "a\nb"], "secret\n", "control characters"),
        (["rm", "bob"], "", "no user"),
        (["passwd", "bob"], "secret\n", "no user"),
    ):
        result = user_command(data, *arguments, typed=typed)
        assert (result.returncode > 0, complaint in result.stderr) == (True, True), result.stderr


def test_a_password_may_be_an_argument(secure):
    site = secure()
    for action, password in (("add", "first"), ("passwd", "second")):
        assert user_command(site.broker.data, action, "ann", "--password", password).returncode == 0
        with pytest.raises(NotAdmitted):
            site.login("ann", password="wrong")
        site.login("ann", password=password)
    assert "empty" in user_command(site.broker.data, "passwd", "ann", "--password", "").stderr


def test_users_who_are_added_at_once_are_all_kept(tmp_path):
    command = f"echo secret | '{TRUNKLINE}' user add $0 --data '{tmp_path}'"
    adding = [subprocess.Popen(["sh", "-c", command, f"user{number}"]) for number in range(6)]
    assert [process.wait(PATIENCE_SECONDS) for process in adding] == [0] * 6
    assert len(json.loads(user_command(tmp_path, "ls", "--json").stdout)) == 6


def test_a_terminal_is_asked_twice_and_shows_no_password(tmp_path):
    terminal, device = pty.openpty()
    command = ["setsid", "--ctty", "--wait", TRUNKLINE, "user", "add", "ann", "--data", tmp_path]
    process, shown = subprocess.Popen(command, stdin=device, stdout=device, stderr=device), b""
    for prompt in (b"Password: ", b"Again: ", b"Added"):
        while prompt not in shown:
            shown += os.read(terminal, 1000)
        if prompt != b"Added":
            wait_until(lambda: not termios.tcgetattr(device)[3] & termios.ECHO, "the echo to be turned off")
            os.write(terminal, b"typed\n")
    assert (process.wait(PATIENCE_SECONDS), b"typed" in shown) == (0, False)
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize("flags", [["--bind", "0.0.0.0"], ["--listen", "stomp://[::]:7001"]])
def test_beyond_loopback_it_starts_only_with_users_or_by_request(tmp_path, new_broker, flags):
    complaint = refusal(tmp_path, "--data", "data", *flags)
    assert ("trunkline user add NAME --data data" in complaint, "--allow-anonymous" in complaint) == (True, True)
    assert not (tmp_path / "data").exists()
    listener = ["--listen", "stomp://0.0.0.0:7001"]
    new_broker(arguments=[*listener, "--allow-anonymous"], ports=[7001]).stop()
    change_user(tmp_path / "data", "add", "ann")
    new_broker(arguments=[*listener, "--data", tmp_path / "data"], ports=[7001])


def test_changes_to_users_reach_open_connections(secure):
    site = secure()
    early = site.login(None)
    change_user(site.broker.data, "add", "ann")
    with pytest.raises(Denied):
        early.get()
    for action, password in (("passwd", None), ("rm", r" new:\c é ")):
        clients = [site.login("ann", protocol, password) for protocol in PROTOCOLS]
        for client in clients:
            client.listen("topic://t")
        change_user(site.broker.data, action, "ann", password=r" new:\c é ")
        with pytest.raises(NotAdmitted):
            site.login("ann", password=password)
        for client in clients:
            with pytest.raises(Denied):
                client.get()
    with pytest.raises(NotAdmitted):
        site.login(None)


def test_a_lost_group_stops_producers_consumers_transactions_and_wills(secure):
    site = secure(users(boss="") + rule("topic://t", read="staff user:boss", write="staff user:boss", admin="*"))
    change_user(site.broker.data, "add", "ann", "--group", "staff")
    producer, consumer, device = site.login("ann"), site.login("ann"), site.login("ann", Mqtt5, will="t")
    producer.put("topic://t", "allowed")
    transaction = producer.begin()
    producer.send("/topic/t", "staged", transaction=transaction)
    consumer.listen("topic://t")
    boss = site.login("boss")
    boss.listen("topic://t")
    path = site.broker.data / "users.toml"
    path.write_text(path.read_text().replace('"staff"', ""))
    with pytest.raises(Denied, match="no longer read"):
        consumer.get()
    with pytest.raises(Denied):
        producer.put("topic://t", "no longer")
    with pytest.raises(Refused, match="no longer write"):
        producer.commit(transaction)
    with pytest.raises(Denied):
        device.put("t", "no longer")
    site.login("ann", Mqtt5, client_id=device.client_id)
    assert boss.until_marker("/topic/t") == []


def test_a_damaged_users_file_changes_nothing_and_stops_a_start(secure):
    site = secure()
    change_user(site.broker.data, "add", "ann")
    ann = site.login("ann")
    (site.broker.data / "users.toml").write_text('version = 1\n[[user]]\nname = "bob"\npasword = "hunter2"\n')
    site.broker.wait_for_output("stay as they were")
    ann.put("queue://q", "still here")
    site.login("ann")
    site.broker.stop()
    complaint = refusal(site.broker.directory, "--data", site.broker.data)
    assert ("users.toml:4:" in complaint, "hunter2" in complaint + site.broker.output()) == (True, False)


@pytest.mark.parametrize(
    ("configuration", "advice"),
    [
        ('[[security.rule]]\nread = "a"', "needs destinations"),
        ('[[security.rule]]\nmatch = "q"\nread = "a,b"', '["a", "b"]'),
        ('[[security.user]]\nname = "a"\npassword_hash = "$2y$10$abc"', "not an Argon2 hash"),
        (users(a="") * 2, "already a user"),
        ('[[security.jwt]]\nsecret = "short"', "32 bytes"),
        ('[[security.jwt]]\njwks = "https://login/keys"', "fetches nothing"),
        ('[[security.jwt]]\njwks = "missing.json"', "missing.json"),
        ('[security]\nusers_file = "missing.toml"', "missing.toml"),
        ('[security.audit]\nfile = "missing/audit.log"', "does not exist"),
    ],
)
def test_a_mistake_in_the_settings_stops_the_start(tmp_path, configuration, advice):
    (tmp_path / "bad.toml").write_text(configuration)
    assert advice in refusal(tmp_path, "--config", "bad.toml")


def test_a_hash_works_in_the_configuration_and_from_the_command_line(secure, tmp_path):
    hashed = user_command(tmp_path, "hash", typed="pässword\r\n").stdout.strip()
    site = secure(f'[[security.user]]\nname = "ann"\npassword_hash = "{hashed}"\n')
    login = ["--url", site.broker.url, "--user", "ann", "--password"]
    assert "invalid" in trunkline("send", "q", "refused", *login, "wrong").stderr
    assert trunkline("send", "q", "hello", *login, "pässword").returncode == 0
    assert trunkline("receive", "q", "--count", 1, *login, "pässword").stdout == "hello\n"


def test_the_audit_log_keeps_text_as_text_holds_no_secret_and_is_bounded(secure, wire_to):
    site = secure(users(ann="") + '[security.audit]\nsize = "4KB"\nkeep = 2\n')
    hostile = 'x"}\u2028\x1b[2J{"event":"login'
    with pytest.raises(NotAdmitted):
        site.login(hostile, password="hunter2")
    assert site.audited(event="login", outcome="refused", user=hostile)["address"].startswith("127.")
    assert (site.broker.data / "audit.log").read_text().isascii()
    assert "hunter2" not in json.dumps(site.audit()) + site.broker.output()
    for _ in range(120):
        wire = wire_to(site.broker)
        wire.write(frame("CONNECT", {"login": "ann", "passcode": password_of("ann")}))
        wire.expect("CONNECTED")
    assert site.broker.stop() == 0
    files = sorted(site.broker.data.glob("audit.log*"))
    assert [path.name for path in files] == ["audit.log", "audit.log.1", "audit.log.2"]
    assert all(path.stat().st_size <= 4096 and path.stat().st_mode & 0o777 == 0o600 for path in files)
