"""Reloading and checking the configuration, and logs as JSON."""

import json
import signal
import ssl

import pytest

from support.api import Api, Failed, basic
from support.broker import refusal
from support.certificates import Authority
from support.client import Refused, texts
from support.commands import Cli, fails, succeeds
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own configuration")
ROUTE = '[[route]]\nfrom = "in"\nto = "{}"\n'
LIMIT = '[[policy]]\nmatch = "q"\nmax_messages = {}\nwhen_full = "{}"\n'
USER = '[[security.user]]\nname = "{}"\npassword = "secret"\n'


@pytest.fixture
def reload(tmp_path):
    """Rewrites the file of `configured`, sends SIGHUP, and gives what the broker then logs."""

    def send(api, settings):
        (tmp_path / "trunkline.toml").write_text(settings)
        before = len(api.broker.output())
        api.broker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "the configuration " in api.broker.output()[before:], "the reload")
        return api.broker.output()[before:]

    return send


def test_limits_reach_an_existing_queue_and_its_blocked_sender(configured, reload, connect_to):
    api = configured()
    client = connect_to(api.broker)
    client.send("/queue/q", "a")
    assert 'changed="policy"' in reload(api, LIMIT.format(1, "block"))
    client.stomp.send("/queue/q", "b")
    api.await_counts("/queues/q", depth=1, blocked_producers=1)
    reload(api, "")
    api.await_counts("/queues/q", depth=2, full=False)
    reload(api, LIMIT.format(1, "drop-oldest"))
    assert api.texts("q") == ["b"]
    reload(api, LIMIT.format(1, "reject"))
    with pytest.raises(Refused, match="is full"):
        client.send("/queue/q", "c")


def test_routes_and_exclusivity_reach_open_connections(configured, reload, connect_to):
    api = configured(ROUTE.format("old"))
    first, second = connect_to(api.broker), connect_to(api.broker)
    first.send("/queue/in", "a")
    for client in (first, second):
        client.subscribe("/queue/new")
    reload(api, 'memory_limit = "64MB"\n' + ROUTE.format("new") + '[[policy]]\nmatch = "new"\nexclusive = true')
    for body in "bcd":
        first.send("/queue/in", body)
    assert (api.texts("old"), texts(first.take(3))) == (["a"], ["b", "c", "d"])
    assert api.get("/status")["memory_limit_bytes"] == 64 << 20


def test_users_hosts_and_sizes(configured, reload, connect_to):
    api = configured(USER.format("old"))
    client = connect_to(api.broker, headers={"login": "old", "passcode": "secret"})
    reload(api, USER.format("new") + '[http]\nallowed_hosts = "mq.example"\n[limits]\nmessage_size = 10')
    client.wait_closed()
    assert Api(api.broker, basic("new", "secret") | {"Host": "mq.example"}).get("/me")["user"] == "new"
    with pytest.raises(Refused):
        connect_to(api.broker, headers={"login": "new", "passcode": "secret"}).send("/queue/q", "x" * 11)


def test_a_bad_file_changes_nothing(configured, reload):
    api = configured(ROUTE.format("old"))
    assert "trunkline.toml:6:1: unknown setting" in reload(api, ROUTE.format("new") + "[limits]\n\nsize = 1")
    assert "trunkline.toml:6:1" in Cli(api.broker).fails("reload")
    assert "missing.toml" in reload(api, ROUTE.format("new") + '[security]\nusers_file = "missing.toml"')
    api.send("in", "a")
    assert api.texts("old") == ["a"]


def test_other_certificates_come_into_force_only_with_all_the_rest(configured, reload, authority, tmp_path):
    def settings(identity, more=""):
        files = f'certificate = "{identity.certificate}"\nkey = "{identity.key}"\n'
        return f'listeners = "https://0.0.0.0:8162"\n[tls]\n{files}{more}'

    other = Authority(tmp_path, "other")
    broker = configured(settings(authority.server), ports=[8162]).broker
    old, new = (Api(broker, None, 8162, it.context()) for it in (authority, other))
    assert "stays in force" in reload(old, settings(other.server, '[security]\nusers_file = "missing"'))
    assert "stays in force" in reload(old, settings(other.server, 'client_ca = "missing"\n' + USER.format("a")))
    assert old.get("/me")["user"] is None
    reload(old, settings(other.server))
    assert new.get("/me")["user"] is None
    with pytest.raises(ssl.SSLCertVerificationError):
        old.get("/me")


def test_what_needs_a_restart_is_named_and_flags_still_win(configured, reload):
    api = configured("", "--memory-limit", "8MB")
    log = reload(api, 'name = "other"\nmemory_limit = "9MB"\nlisteners = "stomp://127.0.0.1:1"')
    assert 'restart setting="name"' in log
    assert 'restart setting="listeners"' in log
    assert Cli(api.broker).json("reload") == {"changed": [], "needs_restart": ["name", "listeners"]}
    assert (api.get("/status")["name"], api.get("/status")["memory_limit_bytes"]) == ("localhost", 8 << 20)


def test_only_operators_reload_and_back_up(configured):
    api = Api(configured('[security]\noperators = "admins"\n' + USER.format("app")).broker, basic("app", "secret"))
    for route in ("/reload", "/backup"):
        with pytest.raises(Failed, match="403 forbidden"):
            api.post(route)


def test_json_logs_and_a_hangup_without_a_file(new_broker, connect_to, tmp_path):
    broker, hostile = new_broker("--log-format", "json", "--log-level", "debug"), '"}\n{"level":"FORGED'
    broker.process.send_signal(signal.SIGHUP)
    broker.wait_for_output("the configuration is reloaded")
    with pytest.raises(Refused):
        connect_to(broker).subscribe("/queue/q", selector=hostile)
    assert broker.stop() == 0
    entries = [json.loads(line) for line in broker.output().splitlines()]
    assert all(it["timestamp"] and it["message"] and it["level"] != "FORGED" for it in entries)
    assert any("is listening on" in it["message"] for it in entries)
    assert hostile in json.loads(refusal(tmp_path, "--log-format", "json", "--config", hostile))["error"]


def test_check_touches_neither_ports_nor_data(broker, tmp_path):
    file = tmp_path / "checked.toml"
    file.write_text(f'data = "{tmp_path}/data"\nbind = "{broker.host}"\n' + ROUTE.format("out"))
    assert succeeds("check", file) == f"{file} is valid\n"
    assert list(tmp_path.iterdir()) == [file]
    for settings, cause in (
        ("\nmemory_limt = 1", "checked.toml:2:1: unknown setting"),
        (f'[dds]\ndomain = 1\nidl = "{tmp_path}/none"', "none"),
        ("[[dds.route]]\ntopic = 'T'", "destination"),
        ('listeners = "ssl://127.0.0.1:1"', "no certificate is set"),
        ('listeners = ["stomp://127.0.0.1:1", "mqtt://127.0.0.1:1"]', "the same address"),
        (f'[security]\nusers_file = "{tmp_path}/none"', "does not exist"),
    ):
        file.write_text(settings)
        assert cause in fails("check", file)
