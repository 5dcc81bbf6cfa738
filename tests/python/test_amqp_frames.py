"""AMQP frame by frame: handshakes, flow control, outcomes, transactions and violations."""

import signal
import struct

import pytest
from proton import Described, symbol, ulong

from support.amqp import (
    AMQP_HEADER,
    AMQP_PORT,
    RECEIVER,
    SASL_HEADER,
    SENDER,
    Peer,
    encode,
    make,
    section,
    symbols,
    text,
)

pytestmark = pytest.mark.trunkline_only("Debian's ActiveMQ is built without AMQP")

ACCEPTED = make("accepted")
SOLE = symbols("sole-connection-for-container")


@pytest.fixture
def dial(broker, cleanup):
    def connect(to=broker, tls=None):
        peer = Peer(to.host, tls)
        cleanup.callback(peer.drop)
        return peer

    return connect


@pytest.fixture
def peer(dial):
    return dial().open()


@pytest.fixture
def configured(dial, new_broker, tmp_path):
    """Gives a peer of a broker of its own, which has these settings."""

    def start(toml):
        (tmp_path / "amqp.toml").write_text(toml)
        return dial(new_broker("--config", tmp_path / "amqp.toml")).open()

    return start


def nested_lists(depth):
    value = b"\x45"
    for _ in range(depth):
        value = b"\xd0" + struct.pack(">II", len(value) + 4, 1) + value
    return value


@pytest.mark.parametrize(
    ("mechanism", "response", "code"),
    [("ANONYMOUS", None, 0), ("PLAIN", b"\0ann\0secret", 0), ("PLAIN", b"ann", 1), ("EXTERNAL", b"", 1), ("X", b"", 1)],
)
def test_sasl_outcome(dial, mechanism, response, code):
    peer = dial().greet(SASL_HEADER)
    assert set(peer.expect("sasl_mechanisms").mechanisms) == {"PLAIN", "ANONYMOUS"}
    peer.send("sasl_init", mechanism=symbol(mechanism), response=response)
    assert peer.expect("sasl_outcome").code == code
    if code == 0:
        assert "ANONYMOUS-RELAY" in set(peer.open().opened.offered)
    else:
        assert peer.read(1) == b""


def test_sasl_external_is_open_to_a_client_with_a_certificate(dial, listening, authority, name):
    options = [*authority.server.flags, "--tls-client-ca", authority.certificate]
    broker = listening(f"amqp+ssl:{AMQP_PORT}?wantClientAuth=true", options=options)
    known, unknown = (dial(broker, authority.context(client)) for client in (authority.issue("app"), None))
    assert "EXTERNAL" not in set(unknown.greet(SASL_HEADER).expect("sasl_mechanisms").mechanisms)
    assert "EXTERNAL" in set(known.greet(SASL_HEADER).expect("sasl_mechanisms").mechanisms)
    known.send("sasl_init", mechanism=symbol("EXTERNAL"), response=b"")
    assert known.expect("sasl_outcome").code == 0
    known.open().put(name, "secret")
    assert known.contents(name) == [("secret", 0)]


def test_plain_without_credentials_is_challenged(dial):
    peer = dial().greet(SASL_HEADER)
    peer.expect("sasl_mechanisms")
    peer.send("sasl_init", mechanism=symbol("PLAIN"))
    peer.expect("sasl_challenge")
    peer.send("sasl_response", response=b"\0ann\0secret")
    assert peer.expect("sasl_outcome").code == 0


@pytest.mark.parametrize("header", [b"AMQP\x00\x00\x09\x01", b"AMQP\x02\x01\x00\x00", b"GET "])
def test_another_protocol_is_told_the_right_header(dial, header):
    peer = dial()
    peer.socket.sendall(header)
    assert peer.read(9) == AMQP_HEADER


def test_keep_alives_come_within_the_idle_time_out(dial):
    peer = dial().open(idle_time_out=100)
    assert peer.opened.idle_time_out > 0
    assert [peer.next().kind for _ in range(3)] == ["empty"] * 3


@pytest.mark.parametrize(("first", "second"), [(SOLE, SOLE), (SOLE, None), (None, SOLE)])
def test_a_sole_connection_shares_its_container_with_none(dial, name, first, second):
    holder = dial().open(container_id=name, desired=first)
    late = dial().greet()
    late.send("open", container_id=name, desired=second)
    assert late.expect("open").properties["amqp:connection-establishment-failed"]
    error = late.expect("close").error
    assert (error.condition, error.info) == ("amqp:invalid-field", {"invalid-field": "container-id"})
    holder.put(name, "still open")


def test_a_container_may_have_many_connections(dial, name):
    dial().open(container_id=name).put(name, "a")
    assert dial().open(container_id=name).contents(name) == [("a", 0)]


def test_a_sole_connection_may_replace_the_existing_one(dial, name):
    old = dial().open(container_id=name)
    dial().open(container_id=name, desired=SOLE, properties={symbol("sole-connection-enforcement-policy"): ulong(1)})
    error = old.expect("close").error
    assert (error.condition, error.info) == ("amqp:resource-locked", {"sole-connection-enforcement": True})


def test_the_bare_message_passes_byte_for_byte_and_delivery_annotations_stop(peer, name):
    # Wide encodings and a descriptor by name, none of which an encoder would choose.
    onward = section(0x72, {symbol("x-opt-colour"): "red"})
    onward += b"\x00\xa3\x14amqp:properties:list\xd0\0\0\0\x0d\0\0\0\x01\x80\0\0\0\0\0\0\0\x07"
    onward += b"\x00\x80\0\0\0\0\0\0\0\x74\xd1\0\0\0\x0f\0\0\0\x02\xb1\0\0\0\x01k\x71\0\0\0\x01"
    onward += section(0x75, b"one") + section(0x75, b"two") + section(0x78, {symbol("x-opt-sum"): b"\x01"})
    hop = section(0x71, {symbol("x-opt-hop"): "only"})
    assert peer.outcome(peer.sender(name), section(0x70, [True]) + hop + onward).kind == "accepted"
    peer.receiver(name)
    assert peer.expect("transfer").payload == b"\x00\x53\x70\xc0\x02\x01\x41" + onward


def test_a_delivery_in_pieces_arrives_whole_and_an_aborted_one_not_at_all(peer, name):
    sender, payload = peer.sender(name), text("whole")
    peer.transfer(sender, text("aborted")[:9], more=True)
    peer.send("transfer", handle=sender, aborted=True)
    peer.transfer(sender, payload[:1], more=True)
    peer.send("transfer", handle=sender, more=True)
    peer.send("transfer", payload[1:], handle=sender)
    assert peer.expect("disposition").first == 1
    assert peer.contents(name) == [("whole", 0)]


def test_frames_keep_to_the_size_and_the_window_of_the_receiver(dial, peer, name):
    peer.put(name, "x" * 2000, "next")
    narrow = dial().open(window=2, max_frame_size=512)
    narrow.receiver(name)
    frames = []
    while len(frames) < 6:
        frames += [narrow.expect("transfer"), narrow.expect("transfer")]
        narrow.window = 0
        narrow.flow(echo=True)
        assert narrow.next().kind == "flow"
        narrow.window = 2
        narrow.flow()
    assert max(frame.size for frame in frames) <= 512
    assert [bool(frame.more) for frame in frames] == [True, True, True, True, False, False]
    assert b"x" * 2000 in b"".join(frame.payload for frame in frames)


def test_messages_stay_in_their_queue_while_a_window_is_shut(dial, peer, name):
    shut = dial().open(window=0)
    shut.flow(shut.receiver(name), 100, echo=True)
    shut.expect("flow")
    peer.put(name, "a", "b")
    assert peer.contents(name) == [("a", 0), ("b", 0)]


def test_credit_limits_deliveries_and_a_drain_uses_up_the_rest(peer, name):
    peer.put(name, *"abcde", durable=True)
    receiver = peer.receiver(name, credit=0)
    assert peer.drain(receiver, 2) == [("a", 0), ("b", 0)]
    assert peer.drain(receiver, 10) == [("c", 0), ("d", 0), ("e", 0)]
    peer.flow(receiver, 0, echo=True)
    assert peer.expect("flow").count == 12


def test_a_drain_reaches_a_match_behind_a_long_backlog(peer, name):
    sender, filler = peer.sender(name), text("no")
    for _ in range(10):
        for _ in range(499):
            peer.transfer(sender, filler, settled=True)
        assert peer.outcome(sender, filler).kind == "accepted"
    peer.put(name, "yes", properties={"wanted": True})
    filters = {symbol("any-key"): Described(symbol("apache.org:selector-filter:string"), "wanted")}
    assert peer.drain(peer.receiver(credit=0, source=make("source", address=name, filter=filters))) == [("yes", 0)]


def test_credit_that_is_taken_back_is_not_used(dial, peer, name):
    peer.flow(peer.receiver(name), 0, echo=True)
    assert peer.expect("flow").credit == 0
    other = dial().open()
    other.put(name, "a")
    assert other.contents(name) == [("a", 0)]


@pytest.mark.parametrize(
    ("outcome", "count"),
    [
        (ACCEPTED, None),
        (make("rejected"), None),
        (make("released"), 0),
        (make("modified"), 0),
        (make("modified", failed=True), 1),
    ],
)
def test_an_outcome_covers_its_range_with_exact_counts(peer, name, outcome, count):
    peer.put(name, *"abcd")
    receiver = peer.receiver(name, credit=4)
    ids = [peer.get().id for _ in range(4)]
    peer.settle(ids[1], outcome, last=ids[2])
    assert peer.drain(receiver) == ([] if count is None else [("b", count), ("c", count)])


def test_undeliverable_here_goes_to_another_link(peer, name):
    peer.put(name, "a", "b")
    receiver = peer.receiver(name, credit=1)
    peer.settle(peer.get().id, make("modified", failed=True, undeliverable=True))
    assert peer.drain(receiver) == [("b", 0)]
    assert peer.contents(name) == [("a", 1)]


def test_what_nms_finds_undeliverable_is_dead_lettered(dial, name):
    peer = dial().open(desired=symbols("sole-connection-for-container", "DELAYED_DELIVERY", "ANONYMOUS-RELAY"))
    peer.put(name, name, durable=True)
    peer.receiver(name, credit=1)
    peer.settle(peer.get().id, make("modified", failed=True, undeliverable=True))
    assert peer.contents(name) == []
    browser = make("source", address="ActiveMQ.DLQ", distribution=symbol("copy"))
    assert name in [body for body, _ in peer.drain(peer.receiver(source=browser, credit=0), 100_000)]


@pytest.mark.parametrize(
    ("default", "left"), [(None, [("a", 0)]), (make("modified", failed=True), [("a", 1)]), (ACCEPTED, [])]
)
def test_a_detach_applies_the_default_outcome(peer, name, default, left):
    peer.put(name, "a")
    receiver = peer.receiver(source=make("source", address=name, default_outcome=default))
    peer.get()
    peer.detach(receiver)
    assert peer.contents(name) == left


def test_a_lost_connection_counts_as_a_failed_delivery(dial, peer, name):
    peer.put(name, "a")
    lost = dial().open()
    lost.receiver(name)
    lost.get()
    lost.drop()
    peer.receiver(name)
    assert peer.get().message.delivery_count == 1


@pytest.mark.parametrize("end", [Peer.drop, lambda peer: peer.send("open", container_id="again")])
def test_what_a_shut_window_kept_from_a_lost_connection_is_not_counted(peer, dial, name, end):
    peer.put(name, "sent", "kept", "kept too")
    narrow = dial().open(window=1)
    narrow.receiver(name)
    narrow.get()
    end(narrow)
    peer.receiver(name)
    messages = [peer.get().message for _ in range(3)]
    assert {message.body: message.delivery_count for message in messages} == {"sent": 1, "kept": 0, "kept too": 0}


def test_a_receiver_that_settles_second_is_answered(peer, name):
    peer.put(name, "a")
    peer.receiver(name, rcv_mode=1)
    peer.settle(peer.get().id, ACCEPTED, settled=False)
    answer = peer.expect("disposition")
    assert (answer.role, answer.settled, answer.state.kind) == (SENDER, True, "accepted")


def test_presettled_deliveries_need_no_outcome(peer, name):
    peer.transfer(peer.sender(name, snd_mode=1), text("a"), settled=True)
    receiver = peer.receiver(name, snd_mode=1)
    assert peer.get().settled
    peer.detach(receiver)
    assert peer.contents(name) == []


@pytest.mark.parametrize("size", [1, 2000], ids=["one frame", "several frames"])
def test_a_crash_does_not_repeat_presettled_deliveries(dial, new_broker, name, size):
    broker, bodies = new_broker(), [f"{number:0{size}}" for number in range(200)]
    peer = dial(broker).open(max_frame_size=512)
    peer.put(name, *bodies, "stays", durable=True)
    peer.receiver(name, credit=len(bodies), snd_mode=1)
    assert [peer.get().message.body for _ in bodies] == bodies
    broker.restart(signal.SIGKILL)
    assert [body for body, _ in dial(broker).open().contents(name)] == ["stays"]


def test_only_filters_that_are_applied_are_echoed(peer, name):
    filters = {symbol("s"): Described(ulong(0x468C00000004), "a = 1"), symbol("u"): Described(symbol("x:unknown"), 1)}
    peer.receiver(source=make("source", address=name, filter=filters))
    assert list(peer.attached.source.filter) == ["s"]


@pytest.mark.parametrize(("fail", "settled", "left"), [(False, True, "new"), (True, True, "old"), (True, False, None)])
def test_a_transaction_takes_and_sends_together(peer, name, fail, settled, left):
    peer.put(name, "old")
    receiver = peer.receiver(name, credit=1)
    taken = peer.get().id
    coordinator, txn_id = peer.declare()
    peer.settle(taken, make("transactional", txn_id=txn_id, outcome=ACCEPTED), settled=settled)
    state = peer.outcome(peer.sender(name), text("new"), state=make("transactional", txn_id=txn_id))
    assert (state.txn_id, state.outcome.kind) == (txn_id, "accepted")
    assert peer.drain(receiver) == []
    assert peer.discharge(coordinator, txn_id, fail).kind == "accepted"
    assert peer.drain(receiver) == ([(left, int(fail))] if left else [])


def test_a_commit_settles_what_it_retired(peer, name):
    peer.put(name, "a")
    peer.receiver(name)
    taken = peer.get().id
    coordinator, txn_id = peer.declare()
    peer.settle(taken, make("transactional", txn_id=txn_id, outcome=ACCEPTED), settled=False)
    peer.transfer(coordinator, section(0x77, make("discharge", txn_id=txn_id)))
    assert {peer.expect("disposition").role for _ in range(2)} == {SENDER, RECEIVER}


def test_closing_the_coordinator_rolls_back(peer, name):
    coordinator, txn_id = peer.declare()
    sender = peer.sender(name)
    peer.outcome(sender, text("a"), state=make("transactional", txn_id=txn_id))
    peer.detach(coordinator)
    late = peer.outcome(sender, text("b"), state=make("transactional", txn_id=txn_id))
    assert late.error.condition == "amqp:transaction:unknown-id"
    assert peer.discharge(peer.declare()[0], txn_id).error.condition == "amqp:transaction:unknown-id"
    assert peer.contents(name) == []


def test_a_transaction_that_lost_a_message_cannot_commit(peer, name):
    coordinator, txn_id = peer.declare()
    sender, state = peer.sender(name), make("transactional", txn_id=txn_id)
    peer.outcome(sender, text("a"), state=state)
    assert peer.outcome(sender, b"\xff", state=state).outcome.kind == "rejected"
    assert peer.discharge(coordinator, txn_id).error.condition == "amqp:transaction:rollback"
    assert peer.contents(name) == []


@pytest.mark.parametrize(
    "payload",
    [
        b"\x00\x53\x77\xb1\xff\xff\xff\xffshort",
        b"\x00\x53\x77" + nested_lists(5000),
        b"\x00\x53\x77\xd0\0\0\0\x04\xff\xff\xff\xff",
        b"\x00\x53\x74\xc1\x02\x01\x40",
        section(0x77, "body") + section(0x73, []),
        section(0x77, "one") + section(0x77, "two"),
        section(0x75, "not binary"),
        b"\0" * 5000,
    ],
    ids=["truncated", "deep", "count", "odd map", "order", "two values", "type", "descriptors"],
)
def test_a_malformed_message_is_rejected_and_the_link_goes_on(peer, name, payload):
    sender = peer.sender(name)
    assert peer.outcome(sender, payload).error.condition == "amqp:decode-error"
    assert peer.outcome(sender, text("good")).kind == "accepted"
    assert peer.contents(name) == [("good", 0)]


def test_a_refused_presettled_message_closes_its_link(peer, name):
    peer.transfer(peer.sender(), text("a", address="temp-queue://gone"), settled=True)
    assert peer.condition("detach") == "amqp:not-found"
    peer.put(name, "still open")


@pytest.mark.parametrize(
    ("source", "condition"),
    [
        (None, "amqp:not-found"),
        (make("source"), "amqp:invalid-field"),
        (make("source", address="temp-queue://gone"), "amqp:not-found"),
        (make("source", address="q?consumer.priority=high"), "amqp:invalid-field"),
        (
            make("source", address="q", filter={symbol("s"): Described(ulong(0x468C00000004), "a =")}),
            "amqp:invalid-field",
        ),
    ],
)
def test_a_refused_link_has_no_source_and_is_closed(peer, name, source, condition):
    peer.attach(RECEIVER, source=source, target=make("target"))
    assert peer.attached.source is None
    assert peer.condition("detach") == condition
    peer.put(name, "still open")


def test_sending_beyond_credit_closes_the_link(peer, name):
    sender = peer.sender(name)
    spent = make("flow", incoming_window=9, next_outgoing_id=0, outgoing_window=9, handle=sender, count=1000, credit=0)
    transfer = make("transfer", handle=sender, id=0, tag=b"0", format=0)
    peer.socket.sendall(peer.frame(encode(spent)) + peer.frame(encode(transfer) + text("a")))
    assert peer.condition("detach") == "amqp:link:transfer-limit-exceeded"


def test_a_full_queue_holds_back_only_its_own_link(configured, name):
    peer = configured(f'[[policy]]\nmatch = "{name}"\nmax_messages = 1\n')
    sender = peer.sender(name)
    assert peer.outcome(sender, text("first")).kind == "accepted"
    peer.transfer(sender, text("waiting"))
    peer.put(f"other.{name}", "passes")
    peer.flow(sender, echo=True)
    assert peer.expect("flow").credit == 998
    receiver = peer.receiver(name, credit=1)
    peer.settle(peer.get().id, ACCEPTED)
    assert peer.expect("disposition").first == 1
    assert peer.drain(receiver) == [("waiting", 0)]


def test_a_commit_waits_for_room(configured, name):
    peer = configured(f'[[policy]]\nmatch = "{name}"\nmax_messages = 1\n')
    peer.put(name, "first")
    coordinator, txn_id = peer.declare()
    peer.outcome(peer.sender(name), text("waiting"), state=make("transactional", txn_id=txn_id))
    peer.transfer(coordinator, section(0x77, make("discharge", txn_id=txn_id)))
    receiver = peer.receiver(name, credit=1)
    peer.settle(peer.get().id, ACCEPTED)
    assert peer.expect("disposition").state.kind == "accepted"
    assert peer.drain(receiver) == [("waiting", 0)]


def test_a_message_above_the_brokers_limit_closes_the_link(configured, name):
    peer = configured('[limits]\nmessage_size = "1KB"\n')
    sender = peer.sender(name)
    half = bytes(peer.attached.max_message_size // 2 + 1)
    peer.transfer(sender, half, more=True)
    peer.send("transfer", half, handle=sender, more=True)
    assert peer.condition("detach") == "amqp:link:message-size-exceeded"
    peer.put(name, "still open")


def test_the_size_limit_holds_for_the_body_to_the_byte(configured, name):
    peer = configured("[limits]\nmessage_size = 1000\n")
    sender = peer.sender(name)
    for payload in (text("x" * 1001), section(0x75, bytes(500)) + section(0x75, bytes(501))):
        assert peer.outcome(sender, payload).error.condition == "amqp:link:message-size-exceeded"
    assert peer.outcome(sender, text("x" * 1000, properties={"note": "y" * 2000})).kind == "accepted"
    assert peer.contents(name) == [("x" * 1000, 0)]


def test_a_message_above_the_receivers_limit_stays_in_its_queue(peer, name):
    peer.put(name, "x" * 200)
    peer.receiver(name, max_message_size=100)
    assert peer.condition("detach") == "amqp:link:message-size-exceeded"
    assert peer.contents(name) == [("x" * 200, 0)]


def test_an_unattached_handle_ends_only_its_session(peer, name):
    peer.begin(7)
    peer.send("transfer", text("a"), channel=7, handle=3, id=0, tag=b"0")
    ended = peer.expect("end")
    assert (ended.channel, ended.error.condition) == (7, "amqp:session:unattached-handle")
    peer.send("detach", channel=7, handle=4)
    peer.send("end", channel=7)
    peer.begin(7)
    peer.put(name, "still open")


@pytest.mark.parametrize(
    ("frame", "condition"),
    [
        (struct.pack(">IBBH", 0xFFFFFFFF, 2, 0, 0), "amqp:connection:framing-error"),
        (struct.pack(">IBBH", 4, 2, 0, 0), "amqp:connection:framing-error"),
        (struct.pack(">IBBH", 8, 1, 0, 0), "amqp:connection:framing-error"),
        (struct.pack(">IBBH", 8, 2, 9, 0), "amqp:connection:framing-error"),
        (Peer.frame(b"\x00\x53\x99\x45"), "amqp:decode-error"),
        (Peer.frame(encode(make("attach"))), "amqp:decode-error"),
        (Peer.frame(b"\x00\x53\x12" + nested_lists(5000)), "amqp:decode-error"),
        (Peer.frame(encode(make("open", container_id="again"))), "amqp:illegal-state"),
        (Peer.frame(encode(make("end")), channel=5), "amqp:illegal-state"),
        (Peer.frame(encode(make("attach", name="again", handle=0, role=SENDER))), "amqp:session:handle-in-use"),
    ],
    ids=["huge", "tiny", "offset", "type", "performative", "mandatory", "deep", "open", "channel", "handle"],
)
def test_a_violation_closes_only_its_connection(dial, peer, name, frame, condition):
    offender = dial().open()
    offender.put(name, "before")
    offender.socket.sendall(frame)
    assert offender.condition("close") == condition
    assert offender.read(1) == b""
    assert peer.contents(name) == [("before", 0)]
