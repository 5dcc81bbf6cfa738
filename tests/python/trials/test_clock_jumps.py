"""The time of day jumps. What is a time of day follows it, and what is a length of time does not."""

import contextlib
import time

import pytest

from support import fedpro, giop, senders, talkers
from support.api import Api
from support.client import DEAD_LETTERS, texts
from support.secured import password_of, users
from support.waiting import wait_until
from support.wall_clock import WallClock
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("it sets Trunkline's clock")

DAY = 86_400
BOTH_WAYS = pytest.mark.parametrize("seconds", [400 * DAY, -400 * DAY], ids=["forward", "back"])
SLOW_USER = f"""[security]
allow_anonymous = true
anonymous_groups = ["admins"]
{users(slow="admins")}
[[security.limit]]
for = ["user:slow"]
messages_per_second = 20
"""


@pytest.fixture
def clock(tmp_path):
    return WallClock(tmp_path)


@pytest.fixture
def start(capped, clock):
    return lambda *arguments: capped(*arguments, environment=clock.environment)


@pytest.fixture
def jump(clock):
    def until_seen(broker, seconds):
        clock.set_ahead(seconds)
        wait_until(lambda: abs(Api(broker).get("/status")["now_ms"] / 1000 - time.time() - seconds) < 100, "the jump")

    return until_seen


@BOTH_WAYS
def test_connections_messages_and_transactions_outlast_it(start, jump, connect_to, cleanup, seconds):
    broker = start()
    talking = [cleanup.enter_context(contextlib.closing(kind(broker.host))) for kind in talkers.CONSUMERS]
    sending = [cleanup.enter_context(contextlib.closing(kind(broker))) for kind in senders.ALL]
    beating = connect_to(broker, heartbeats=(30_000, 0))
    beating.send("/queue/open", "committed", persistent="true", transaction=(transaction := beating.begin()))
    for text in ("before", "after"):
        for sender in sending:
            sender.send(text)
        jump(broker, seconds)
    beating.commit(transaction)
    assert not any(talkers.has_ended(talker.socket) for talker in talking)
    broker.restart()
    assert sorted(senders.Stomp.stored(broker)) == ["after"] * 5 + ["before"] * 5
    assert Api(broker).texts("open") == ["committed"]


@BOTH_WAYS
def test_a_delay_that_begins_afterwards_has_its_length(start, jump, connect_to, seconds):
    broker = start('[[policy]]\nmatch = "retried"\nredelivery_attempts = 1\nredelivery_delay = "100ms"')
    client = connect_to(broker)
    client.send("/queue/far", "pending", AMQ_SCHEDULED_DELAY=1000 * DAY * 1000)
    jump(broker, seconds)
    client.subscribe("/queue/soon")
    began = time.monotonic()
    client.send("/queue/soon", "delayed", AMQ_SCHEDULED_DELAY=300)
    assert texts(client.take(1)) == ["delayed"]
    assert time.monotonic() - began > 0.29
    client.subscribe("/queue/retried", ack="client-individual")
    client.send("/queue/retried", "again", persistent="true")
    client.nack(client.receive())
    assert texts(client.take(1)) == ["again"]
    Api(broker).send("brief", "expires", persistent=True, time_to_live_ms=100)
    client.subscribe(DEAD_LETTERS)
    assert texts(client.take(1)) == ["expires"]


def test_schedules_and_expiry_follow_the_clock(start, jump, connect_to):
    broker = start()
    client, api = connect_to(broker), Api(broker)
    client.send("/queue/due", "tomorrow", AMQ_SCHEDULED_DELAY=DAY * 1000)
    client.send("/queue/minutely", "cron", AMQ_SCHEDULED_CRON="0 0 * * *")
    api.send("brief", "for a day", persistent=True, time_to_live_ms=DAY * 1000)
    jump(broker, -400 * DAY)
    assert api.texts("brief") == ["for a day"]
    jump(broker, 400 * DAY)
    for queue, text in [("/queue/due", "tomorrow"), (DEAD_LETTERS, "for a day")]:
        client.subscribe(queue)
        assert texts(client.take(1)) == [text]
    client.subscribe("/queue/minutely")
    client.receive()
    # The days that were skipped count as one, and a real midnight may add another.
    assert len(client.until_marker("/queue/minutely", persistent="true")) <= 2


@BOTH_WAYS
def test_a_users_rate_goes_on(start, jump, connect_to, seconds):
    broker = start(SLOW_USER)
    client = connect_to(broker, headers={"login": "slow", "passcode": "slow's secret"})
    for _ in range(2):
        for number in range(25):
            client.send("/queue/q", str(number))
        jump(broker, seconds)


def test_a_pause_for_a_users_rate_ends_when_the_clock_is_set_back(start, jump, wire_to):
    api = Api(broker := start(SLOW_USER))
    api.put("/queues/q")
    # They last longer than a test may, so the sender is always in a pause.
    wire = wire_to(broker).login(headers={"login": "slow", "passcode": password_of("slow")})
    wire.write(frame("SEND", {"destination": "/queue/q"}) * 4000)
    wait_until(lambda: api.get("/queues/q")["depth"] > 20, "the first pause")
    jump(broker, -400 * DAY)
    depth = api.get("/queues/q")["depth"]
    wait_until(lambda: api.get("/queues/q")["depth"] > depth + 2, "further messages")


def test_a_federates_pause_ends_too(start, clock, cleanup):
    broker = start(SLOW_USER)
    session = cleanup.enter_context(contextlib.closing(fedpro.Session(broker.host)))
    assert session.succeeds(fedpro.LOG_IN, fedpro.credentials("slow", password_of("slow")))

    def send(count):
        """It has not joined, so each is refused, but counts against its rate."""
        for _ in range(count):
            assert not session.succeeds(fedpro.SEND_INTERACTION, fedpro.fields(bytes(4)), b"", b"")

    send(22)
    clock.set_ahead(-400 * DAY)
    while Api(broker).request("GET", "/api/v1/status").json()["now_ms"] / 1000 > time.time() - DAY:
        send(20)
    send(2)
    broker.wait_for_output("the time of day has jumped")


def test_slow_consumers_are_still_reported_when_the_clock_is_set_back(start, jump, connect_to):
    broker = start()
    listener, client = connect_to(broker), connect_to(broker)
    listener.subscribe("/topic/ActiveMQ.Advisory.SlowConsumer.Queue.q")
    # So many are looked at only once a second.
    for _ in range(17):
        client.subscribe("/queue/q", {"activemq.prefetchSize": 1}, ack="client")
    client.send_all("/queue/q", ["x"] * 18)
    listener.receive()
    jump(broker, -400 * DAY)
    client.send("/queue/q", "x")
    reported_ms = (int(listener.receive().headers["timestamp"]) for _ in range(17))
    assert any(at_ms / 1000 < time.time() - DAY for at_ms in reported_ms)


def test_a_destroyed_channels_name_is_free_when_the_clock_is_set_back(start, jump, cleanup):
    broker = start()
    client = cleanup.enter_context(contextlib.closing(giop.Giop.to(broker.host)))
    for operation in "for_suppliers", "destroy":
        client.result(client.request(b"events", operation))
    assert client.call(client.request(b"events", "for_suppliers")).fault() == "OBJECT_NOT_EXIST"
    jump(broker, -400 * DAY)
    client.result(client.request(b"events", "for_suppliers"))


def test_a_jump_forward_deletes_no_subscription(start, jump, connect_to):
    policies = {"topic://kept": 'subscription_timeout = "30d"', "brief": 'idle_timeout = "200ms"'}
    broker = start("".join(f'[[policy]]\nmatch = "{name}"\n{setting}\n' for name, setting in policies.items()))
    api = Api(broker)
    api.post("/subscriptions", client_id="away", name="kept", topic="kept")
    connect_to(broker).send("/topic/kept", "waiting", persistent="true")
    for seconds in (0, 400 * DAY, -400 * DAY):
        jump(broker, seconds)
        # When this has gone, the broker has looked at all that is idle.
        api.put("/queues/brief")
        wait_until(lambda: not api.get("/queues", search="brief")["items"], "the idle queue to go")
        assert [it["depth"] for it in api.get("/subscriptions", only="durable")["items"]] == [1]


@pytest.mark.slow
@BOTH_WAYS
def test_checkpoints_go_on(start, jump, connect_to, seconds):
    jump(broker := start(), seconds)
    seen = set()
    for _ in range(2):
        connect_to(broker).send("/queue/q", "x", persistent="true")
        seen |= wait_until(lambda: set(broker.data.glob("checkpoint-*")) - seen, "a checkpoint")  # noqa: B023
