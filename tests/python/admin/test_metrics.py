"""The Prometheus endpoint, and the dashboard and alert rules that are built on it."""

import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from support.broker import ROOT

pytestmark = pytest.mark.trunkline_only("Trunkline's own metrics")


def scrape(api):
    answer = api.request("GET", "/metrics")
    assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]


def value(samples, name, **labels):
    (found,) = (it.value for it in samples if it.name == f"trunkline_{name}" and it.labels.items() >= labels.items())
    return found


def test_metrics_follow_the_messages(configured, connect_to):
    api, odd = configured(), 'a"} 1\nfake{b="\\'
    for name in (odd, odd, "taken", "x" * 600):
        api.send(name, "x")
    client = connect_to(api.broker)
    client.subscribe("/queue/taken")
    client.receive()
    api.await_counts("/queues/taken", depth=0)
    samples = scrape(api)
    assert value(samples, "destination_depth", kind="queue", destination=odd) == 2
    assert value(samples, "destination_dequeued_total", destination="taken") == 1
    assert 0 <= value(samples, "destination_head_age_seconds", destination=odd) < 180
    totals = ("depth", "enqueued_total", "connections", "series_omitted", "delivery_seconds_count")
    assert [value(samples, name) for name in totals] == [3, 4, 1, 1, 1]
    assert value(samples, "sync_seconds_bucket", le="+Inf") == value(samples, "sync_seconds_count") >= 4
    assert min(value(samples, "disk_used_bytes"), value(samples, "disk_free_bytes")) > 0


def expressions():
    dashboard = json.loads((ROOT / "monitoring/grafana-dashboard.json").read_text())
    rules = yaml.safe_load((ROOT / "monitoring/prometheus-alerts.yml").read_text())
    yield from (target["expr"] for panel in dashboard["panels"] for target in panel["targets"])
    yield from (rule["expr"] for group in rules["groups"] for rule in group["rules"])


def test_the_dashboard_the_alerts_and_the_manual_name_what_is_exported(api, name):
    api.send(name, "x")
    api.post("/subscriptions", name=name, topic=name)
    exported = {sample.name for sample in scrape(api)}
    used = {metric for expression in expressions() for metric in re.findall(r"trunkline_\w+", expression)}
    assert len(used) > 15
    assert used <= exported
    manual = (ROOT / "docs/monitoring.md").read_text()
    bare = {re.sub(r"^trunkline_(destination_|subscription_)?|_(bucket|sum|count)$", "", it) for it in exported}
    assert {it for it in bare if f"`{it}`" not in manual} == set()
