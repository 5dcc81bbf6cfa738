"""Temporary destinations, and request and reply over them."""

import pytest

from support.client import Refused, texts
from support.versions import latest


@pytest.fixture
def requester(connect):
    return connect()


def ask(requester, responder, queue, replies):
    """Sends a request, and returns its reply-to as the responder sees it."""
    requester.subscribe(replies)
    requester.send(queue, "question", {"reply-to": replies})
    [request] = responder.drain(queue)
    return request.headers["reply-to"]


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_request_and_reply(requester, client, queue, kind):
    reply_to = ask(requester, client, queue, f"/temp-{kind}/replies")
    assert reply_to.startswith(f"/remote-temp-{kind}/")
    client.send(reply_to, "answer")
    reply = requester.receive()
    assert (reply.body, reply.headers["destination"]) == (b"answer", f"/temp-{kind}/replies")


def test_temporary_name_is_private_to_its_connection(connect, client):
    client.send("/temp-queue/mine", "private")
    assert connect().drain("/temp-queue/mine") == []
    assert texts(client.drain("/temp-queue/mine")) == ["private"]


def test_owner_sees_reply_to_under_its_own_name(client, queue):
    assert ask(client, client, queue, "/temp-queue/replies") == "/temp-queue/replies"


@latest
def test_reply_is_refused_once_the_owner_has_gone(requester, client, queue):
    reply_to = ask(requester, client, queue, "/temp-queue/replies")
    requester.disconnect()
    with pytest.raises(Refused, match=r"(?i)temp"):
        client.send(reply_to, "too late")


@latest
def test_reply_to_that_names_no_destination_is_passed_on(client, queue):
    client.send(queue, "question", {"reply-to": "somebody"})
    assert client.drain(queue)[0].headers["reply-to"] == "somebody"
