"""What an administrator sets in the sender's place, and how policies combine."""

import pytest

from support.site import HOUR_MS, SIGNALS, headers_of, modes, now_ms

pytestmark = pytest.mark.trunkline_only("sets policies")
QUEUE = "/queue/q"
JMSX = ["JMSXUserID", "JMSXAppID", "JMSXProducerTXID", "JMSXRcvTimestamp"]


@pytest.mark.parametrize(("setting", "sent"), [("true", "false"), ("false", "true")])
def test_delivery_mode(policy, setting, sent):
    site = policy(f"persistent = {setting}")
    site.send(QUEUE, "x", persistent=sent)
    assert site.browse(QUEUE)[0].headers.get("persistent", "false") == setting
    site.interrupt()
    assert site.holds(QUEUE) == ([] if setting == "false" and site.mode in SIGNALS else ["x"])


def test_priority_is_replaced_only_where_the_policy_applies(policy):
    site = policy("priority = 7")
    site.send(f"{QUEUE},/queue/other", "x", priority=1)
    site.interrupt()
    assert [site.browse(queue)[0].headers["priority"] for queue in (QUEUE, "/queue/other")] == ["7", "1"]


@pytest.mark.parametrize(
    ("setting", "hours_left"),
    [('time_to_live = "2h"', [2, 2, 2]), ('time_to_live = "never"', [0, 0, 0]), ('time_to_live_max = "2h"', [2, 1, 2])],
)
def test_time_to_live(policy, setting, hours_left):
    site = policy(setting)
    for expires in (0, now_ms() + HOUR_MS, now_ms() + 3 * HOUR_MS):
        site.send(QUEUE, "x", expires=expires)
    site.interrupt()
    expiries = [int(message.headers["expires"]) for message in site.browse(QUEUE)]
    assert [expires and round((expires - now_ms()) / HOUR_MS) for expires in expiries] == hours_left


@pytest.mark.parametrize(("setting", "names"), [("", []), ("jmsx = true", JMSX), ('jmsx = ["JMSXAppID"]', JMSX[1:2])])
def test_jmsx_properties(policy, setting, names):
    site = policy(setting)
    site.send(
        QUEUE, "x", JMSXUserID="claimed", by=site.connect({"login": "alice", "passcode": "", "client-id": "shop"})
    )
    site.interrupt()
    before_ms = now_ms()
    headers = site.consume(QUEUE)[0].headers
    expected = [name for name in names if name != "JMSXProducerTXID" or site.mode == "transaction"]
    assert [name for name in JMSX if name in headers] == expected
    assert (headers.get("JMSXUserID", "alice"), headers.get("JMSXAppID", "shop")) == ("alice", "shop")
    assert before_ms <= int(headers.get("JMSXRcvTimestamp", before_ms)) <= now_ms()


@modes("transaction")
@pytest.mark.parametrize(
    ("jmsx", "is_named"), [("true", True), ('["JMSXConsumerTXID"]', True), ('["JMSXAppID"]', False)]
)
def test_report_names_the_transaction_of_the_consumer(policy, jmsx, is_named):
    site = policy(f"jmsx = {jmsx}")
    site.send(QUEUE, "x", AMQ_REPORT_TO="reports")
    site.consume(QUEUE)
    assert bool(site.browse("/queue/reports")[0].headers.get("JMSXConsumerTXID")) == is_named


@modes("plain")
@pytest.mark.parametrize("order", [list, reversed])
def test_all_matching_policies_apply_and_the_more_specific_wins(serve, order):
    policies = [(">", "persistent = false"), ("a.>", "priority = 1"), ("a.*", "priority = 2"), ("a.b", "priority = 3")]
    policies += [("*.c", "priority = 8"), ("topic://a.b", "priority = 9")]
    site = serve("".join(f'[[policy]]\nmatch = "{match}"\n{line}\n' for match, line in order(policies)))
    for name, priority in {"a.b.c": "1", "a.c": "2", "a.b": "3", "b.c": "8", "b": "4"}.items():
        site.send(f"/queue/{name}", "x")
        assert headers_of(site.browse(f"/queue/{name}")[0], "priority", "persistent") == [priority, None], name
