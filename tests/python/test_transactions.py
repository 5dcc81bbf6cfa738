"""BEGIN, COMMIT and ABORT, over sends and acknowledgements."""

import pytest

from support.client import Refused, texts
from support.versions import latest

either_ack_mode = pytest.mark.parametrize("ack", ["client", "client-individual"])


def test_sends_appear_only_on_commit(connect, client, queue):
    observer = connect()
    observer.subscribe(queue)
    transaction = client.begin()
    client.send_all(queue, "ab", transaction=transaction)
    assert observer.until_marker(queue) == []
    client.commit(transaction)
    messages = observer.take(2)
    assert texts(messages) == ["a", "b"]
    assert "transaction" not in messages[0].headers


def test_one_commit_covers_queues_and_topics(client, queue, topic):
    client.subscribe(topic)
    transaction = client.begin()
    for destination in (queue, f"{queue}.second", topic):
        client.send(destination, "part", transaction=transaction, persistent="true")
    assert client.until_marker(topic) == []
    client.commit(transaction)
    assert client.receive().body == b"part"
    for destination in (queue, f"{queue}.second"):
        assert texts(client.drain(destination, persistent="true")) == ["part"]


def test_transactions_on_one_connection_end_separately(client, queue):
    kept, aborted = client.begin(), client.begin()
    client.send(queue, "kept", transaction=kept)
    client.send(queue, "aborted", transaction=aborted)
    client.send(queue, "outside")
    client.abort(aborted)
    client.commit(kept)
    assert texts(client.drain(queue)) == ["outside", "kept"]


def test_disconnect_aborts(connect, client, queue):
    client.send(queue, "never", transaction=client.begin())
    client.disconnect()
    assert connect().drain(queue) == []


@either_ack_mode
@pytest.mark.parametrize(("outcome", "left"), [("commit", ["b"]), ("abort", ["a", "b"])])
def test_ack_counts_only_if_committed(connect, client, queue, ack, outcome, left):
    client.send_all(queue, "ab")
    client.subscribe(queue, ack=ack)
    first, _ = client.take(2)
    transaction = client.begin()
    client.ack(first, transaction)
    getattr(client, outcome)(transaction)
    client.disconnect()
    assert texts(connect().drain(queue)) == left


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_message_may_be_acknowledged_twice_in_one_transaction(connect, client, queue):
    client.send_all(queue, "abc")
    client.subscribe(queue, ack="client")
    _, second, _ = client.take(3)
    transaction = client.begin()
    client.ack(second, transaction)
    client.ack(second, transaction)
    client.commit(transaction)
    client.disconnect()
    assert texts(connect().drain(queue)) == ["c"]


@either_ack_mode
def test_after_abort_the_consumer_still_holds_the_message(connect, client, queue, ack):
    client.send(queue, "held")
    client.subscribe(queue, ack=ack)
    message = client.receive()
    transaction = client.begin()
    client.ack(message, transaction)
    client.abort(transaction)
    client.ack(message)
    client.disconnect()
    assert connect().drain(queue) == []


@latest
def test_ack_of_a_lost_connection_is_undone(connect, client, queue):
    client.send(queue, "request")
    client.subscribe(queue, ack="client-individual")
    transaction = client.begin()
    client.ack(client.receive(), transaction)
    client.send(f"{queue}.results", "result", transaction=transaction)
    client.drop()

    successor = connect()
    successor.subscribe(queue)
    assert successor.receive().headers["redelivered"] == "true"
    assert successor.drain(f"{queue}.results") == []


@latest
@either_ack_mode
def test_transaction_may_acknowledge_more_than_the_prefetch(connect, client, queue, ack):
    client.send_all(queue, "abcde")
    client.subscribe(queue, {"activemq.prefetchSize": 1}, ack=ack)
    transaction = client.begin()
    for _ in range(5):
        client.ack(client.receive(), transaction)
    client.commit(transaction)
    client.disconnect()
    assert connect().drain(queue) == []


def test_name_is_taken_only_while_the_transaction_is_open(client, queue):
    transaction = client.begin()
    with pytest.raises(Refused, match=transaction):
        client.confirm(client.stomp.begin, transaction)
    client.commit(transaction)
    with pytest.raises(Refused, match=transaction):
        client.send(queue, "too late", transaction=transaction)
    client.confirm(client.stomp.begin, transaction)
    assert client.drain(queue) == []
