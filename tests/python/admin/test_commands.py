"""The command line as a client of the management API."""

import contextlib
import json
import os
import socket
import subprocess

import pytest

from support.api import Api
from support.broker import TRUNKLINE, unused_host
from support.client import DEAD_LETTERS
from support.commands import Cli, Terminal, fails, succeeds
from support.prepared import prepare_branch
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own commands")
HOSTILE = "a\x1b[2J\x9b\u202e\x07\rb"
USERS = '[[security.user]]\nname = "root"\npassword = "secret"\ncertificates = "CN=operator,O=Example"\n'


@pytest.fixture
def cli(broker):
    return Cli(broker)


@pytest.fixture
def terminal(cleanup, cli):
    return lambda *arguments: cleanup.enter_context(contextlib.closing(Terminal(*arguments, *cli.flags)))


def test_with_no_flags_all_pages_of_a_default_broker_are_listed(new_broker, connect_to):
    client = connect_to(new_broker(arguments=[], host="127.0.0.1"))
    assert json.loads(succeeds("queue", "ls", "--json")) == []
    for number in range(10_050):
        client.stomp.send(f"/queue/q{number:05}", "x")
    client.subscribe("/queue/z")
    queues = json.loads(succeeds("queue", "ls", "--json"))
    expected = [(f"q{number:05}", 1, 0) for number in range(10_050)] + [("z", 0, 1)]
    assert [(it["name"], it["depth"], it["consumers"]) for it in queues] == expected
    assert succeeds("queue", "ls", "--sort", "-name", "-n", "1").splitlines() == [
        "NAME  DEPTH  SIZE  IN-FLIGHT  CONSUMERS  ENQUEUED  DEQUEUED  STATE",
        "z         0   0 B          0          1         0         0  -",
    ]
    assert ["messages", "10050"] in map(str.split, succeeds("status").splitlines())


def test_a_queue_from_creation_to_removal(cli, api, name):
    odd, other = f"{name}/ü ?#%", f"{name}.other"
    cli("queue", "create", odd)
    ids = [api.send(odd, f"m{number}", properties={"n": number}) for number in range(5)]
    assert [it["id"] for it in cli.json("queue", "browse", odd, "--selector", "n > 2")] == ids[3:]
    assert cli("queue", "show", f"queue://{odd}", ids[1], "--body") == "m1"
    assert "n     int   1" in cli("queue", "show", odd, ids[1])
    assert cli("queue", "why", odd, ids[0]).startswith("no_consumer")
    cli("queue", "pause", odd)
    assert cli.json("queue", "why", odd)["findings"][0]["code"] == "paused"
    cli("queue", "resume", odd)
    assert not cli.json("queue", "show", odd)["paused"]
    assert cli("queue", "move", odd, other, "-n", "2") == f"Moved 2 messages from queue://{odd} to queue://{other}\n"
    assert cli.json("queue", "copy", odd, "--to", other, "--id", ids[4])["affected"] == 1
    cli("queue", "discard", odd, "--selector", "n = 3")
    assert "named no message" in cli.fails("queue", "discard", odd, "--id", ids[3])
    assert "no messages are chosen" in cli.fails("queue", "discard", odd)
    assert "it is empty" in cli.fails("queue", "move", odd, other, "--selector", "")
    assert (api.texts(odd), api.texts(other)) == (["m2", "m4"], ["m0", "m1", "m4"])
    assert cli("queue", "purge", other).startswith("Purged 3 messages")
    assert [it["action"] for it in cli.json("job", "ls", other)] == ["purge"]
    cli("queue", "rm", odd)
    assert [(it["name"], it["depth"]) for it in cli.json("queue", "ls", name)] == [(other, 0)]


def test_a_deep_queue_is_browsed_whole_and_a_closed_pipe_ends_it_quietly(cli, client, name, queue):
    bodies = [f"{number:2000}" for number in range(2100)]
    client.send_all(queue, bodies)
    assert [it["body"]["text"] for it in cli.json("queue", "browse", name)] == bodies
    for arguments in (["queue", "browse", name, *cli.flags], ["status", *cli.flags], ["completions", "bash"]):
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([TRUNKLINE, *arguments], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (result.returncode, result.stderr) == (0, b"")


def test_dead_letters_go_back(new_broker, connect_to):
    broker = new_broker()
    client, api = connect_to(broker), Api(broker)
    api.send("work", "poison")
    subscription = client.subscribe("/queue/work", ack="client-individual")
    client.nack(client.receive())
    client.unsubscribe(subscription)
    wait_until(lambda: api.get("/status")["totals"]["dead_letters"], DEAD_LETTERS)
    assert Cli(broker)("queue", "redrive").startswith("Sent back 1 message ")
    assert api.texts("work") == ["poison"]


def test_a_job_that_fails_says_how_far_it_came(configured):
    api = configured('[[policy]]\nmatch = "small"\nmax_messages = 1\nwhen_full = "reject"')
    for queue in ("small", "source"):
        api.send(queue, "x")
    output = Cli(api.broker).fails("queue", "move", "source", "small")
    assert "Moved 0 messages" in output
    assert "queue://small is full\nhint: " in output


def test_topics_subscriptions_and_schedules(cli, api, name):
    cli("topic", "create", name)
    cli("subscription", "create", name, name, "--client-id", "app")
    api.post(f"/topics/{name}/messages", text="news")
    assert f"app     {name}" in cli("topic", "show", name)
    assert [it["depth"] for it in cli.json("subscription", "ls", name)] == [1]
    assert cli("subscription", "browse", f"app:{name}").endswith("news\n")
    cli("subscription", "move", name, name)
    assert api.texts(name) == ["news"]
    cli("subscription", "rm", name)
    cli("topic", "rm", name)
    assert cli.json("topic", "ls", name) == cli.json("subscription", "ls", name) == []
    later = api.send(name, "later", delay_ms=3_600_000)
    assert later in cli("schedule", "ls")
    assert cli("schedule", "show", later, "--body") == "later"
    cli("schedule", "rm", later)
    assert later not in cli("schedule", "ls")


def test_connections_and_transactions(cli, connect, name, queue):
    client = connect({"client-id": name})
    client.subscribe(queue)
    client.send(queue, "x", transaction=client.begin())
    assert f"queue://{name}" in cli("connection", "show", name)
    assert cli.json("xa", "ls", name) == []
    assert f"open   {name}" in cli("xa", "ls", name, "--all")
    assert "`trunkline xa ls`" in cli.fails("xa", "rollback", "1:aa:bb")
    cli("connection", "close", name)
    client.wait_closed()


def test_prepared_branches_are_decided(cli, api, broker, name):
    kept, undone = (prepare_branch(broker, name + text, name, [text]) for text in "ab")
    assert [it["id"] for it in cli.json("xa", "ls", name)] == [kept, undone]
    cli("xa", "commit", kept)
    cli("xa", "rollback", undone)
    assert (api.texts(name), cli.json("xa", "ls", name)) == (["a"], [])


def test_hostile_text_stays_text(cli, api, name):
    sent = api.send(name + HOSTILE, HOSTILE, properties={HOSTILE: HOSTILE}, correlation_id=HOSTILE)
    named = (name + HOSTILE,)
    outputs = [cli("queue", *rest) for rest in (("ls", name), ("browse", *named), ("show", *named, sent))]
    outputs += [cli("top", "--interval", "0.1"), cli.fails("queue", "show", name), cli("queue", "ls", "--json")]
    outputs.append(cli("queue", "rm", *named))
    for output in outputs:
        assert "[2J" in output
        assert output.replace("\n", "").isprintable(), output
    assert name + HOSTILE in [it["name"] for it in json.loads(outputs[5])]


def test_only_a_terminal_is_asked(terminal, api, name):
    api.send(name, "x")
    for answer, status, left in (("", 1, ["x"]), ("y", 0, [])):
        session = terminal("queue", "purge", name)
        session.wait_for("which holds 1 message? [y/N]")
        session.type(answer + "\n")
        assert (session.status(), api.texts(name)) == (status, left)
    assert terminal("queue", "rm", name, "--yes").status() == 0


def test_top_follows_the_broker_until_a_key_ends_it(new_broker, cleanup):
    api = Api(new_broker())
    session = cleanup.enter_context(contextlib.closing(Terminal("top", "--interval=0.1", *Cli(api.broker).flags)))
    session.wait_for("Messages: 0")
    api.send("orders", "x")
    session.wait_for("queue://orders")
    assert Cli(api.broker).json("top", "--interval=0.1")["destinations"][0]["depth"] == 1
    api.broker.stop()
    session.wait_for("cannot connect")
    session.type("q")
    assert session.status() == 0


def test_errors_give_a_cause_and_a_hint(cli, api, broker, name):
    api.put(f"/queues/{name}.orders")
    assert f"does not exist\nhint: did you mean `{name}.orders`" in cli.fails("queue", "purge", f"{name}.ordres")
    assert "there is no message" in cli.fails("queue", "show", f"{name}.orders", "nothing")
    assert "hint: start a broker" in fails("status", "--url", unused_host())
    assert "hint: check that --url" in fails("status", "--url", f"http://{broker.host}:61613")
    with socket.create_server((unused_host(), 0)) as silent:
        assert "does not answer" in fails("status", "--timeout", "0.1", "--url", "{}:{}".format(*silent.getsockname()))


def test_logins_over_https(configured, authority):
    host = unused_host()
    identity = authority.issue("cli-server", host=host)
    settings = f'listeners = ["https://0.0.0.0:8162?wantClientAuth=true"]\n{USERS}'
    configured(settings, *identity.flags, "--tls-client-ca", authority.certificate, ports=[8162], host=host)
    status = ["status", "--url", f"https://{host}:8162"]
    assert "cannot set up TLS" in fails(*status)
    status += ["--ca", authority.certificate]
    assert "needs a login" in fails(*status)
    assert "the login is refused" in fails(*status, "--user", "root", "--password", "wrong")
    assert "the login is refused" in fails(*status, "--token", "a.b.c")
    succeeds(*status, "--user", "root", "--password", "secret")
    operator = authority.issue("operator")
    succeeds(*status, "--client-certificate", operator.certificate, "--client-key", operator.key)


def test_completions_complete():
    script = succeeds("completions", "bash")
    script += "COMP_WORDS=(trunkline queue redr); COMP_CWORD=2; _trunkline trunkline redr queue; echo $COMPREPLY"
    result = subprocess.run(["bash"], input=script, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.stdout == "redrive\n"
    assert all("redrive" in succeeds("completions", shell) for shell in ("zsh", "fish"))
