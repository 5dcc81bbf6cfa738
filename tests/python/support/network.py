"""Brokers that are linked, and ways to wait for what they know of each other."""

from support.api import Api
from support.waiting import wait_until


def link_to(*brokers, options="duplex=true"):
    return ["--network", f"static:({','.join(broker.url for broker in brokers)})?{options}"]


def view(broker, name, headers=None):
    """What one broker knows of another."""
    return next((it for it in Api(broker, headers).get("/network")["brokers"] if it["name"] == name), {})


def await_view(broker, name, headers=None, **expected):
    expected = {"reachable": True} | expected
    wait_until(lambda: expected.items() <= view(broker, name, headers).items(), f"{name} to be seen with {expected}")


def await_link_error(broker, text):
    def has_failed():
        return any(text in (link["error"] or "") for link in Api(broker).get("/network")["links"])

    wait_until(has_failed, f"a link to fail with {text!r}")
