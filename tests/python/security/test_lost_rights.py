"""What takes effect after its sender has gone is checked again then."""

import pytest

from support.api import Api, basic
from support.client import DEAD_LETTERS
from support.logins import Mqtt5
from support.secured import change_user, password_of, rule, users
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("ActiveMQ checks only once")

REPEATING = {"AMQ_SCHEDULED_PERIOD": "100", "AMQ_SCHEDULED_REPEAT": "-1", "persistent": "true"}


@pytest.fixture
def site(secure):
    rules = rule("queue://>", "topic://>", read="admins", write="admins staff", admin="*")
    site = secure(users(boss="admins", bob="staff") + rules)
    change_user(site.broker.data, "add", "ann", "--group", "staff")
    return site


def api_of(site):
    return Api(site.broker, basic("boss", password_of("boss")))


def demote_ann(site):
    path = site.broker.data / "users.toml"
    path.write_text(path.read_text().replace('"staff"', ""))


@pytest.mark.parametrize("revoke", [demote_ann, lambda site: change_user(site.broker.data, "rm", "ann")])
def test_a_schedule_ends_as_a_dead_letter(site, revoke):
    for user in ("ann", "bob"):
        site.login(user).send(f"/queue/{user}", user, REPEATING)
    site.broker.restart()
    boss = site.login("boss")
    boss.subscribe(DEAD_LETTERS)
    revoke(site)
    letter = boss.receive()
    assert (letter.body, "may no longer write" in letter.headers["dlqDeliveryFailureCause"]) == (b"ann", True)
    assert [name for name in letter.headers if name.startswith("AMQ_")] == []
    wait_until(lambda: api_of(site).get("/schedules")["items"], "bob's schedule")
    assert {job["body"]["text"] for job in api_of(site).get("/schedules")["items"]} <= {"bob"}


def test_a_schedule_outlives_a_password_and_hides_its_sender(site):
    site.login("ann").send("/queue/q", "tick", REPEATING)
    change_user(site.broker.data, "passwd", "ann", password="another")
    boss = site.login("boss")
    boss.subscribe("/queue/q")
    assert all("AMQ_SENT_BY" not in tick.headers for tick in boss.until_marker("/queue/q") + boss.take(2))


def test_a_delayed_will_is_dropped(site):
    devices = {user: site.login(user, Mqtt5, keep=True, will=user, will_delay=3600) for user in ("ann", "bob")}
    for device in devices.values():
        device.crash()
    wait_until(lambda: not api_of(site).get("/connections")["items"], "the devices to be missed")
    demote_ann(site)
    boss = site.login("boss")
    boss.listen("topic://ann,topic://bob")
    for user, device in devices.items():
        # A clean start ends the session, and so makes its will due.
        site.login(user, Mqtt5, client_id=device.client_id)
    (will,) = boss.until_marker("/topic/bob")
    assert (will.headers["destination"], "AMQ_SENT_BY" in will.headers) == ("/topic/bob", False)
