"""The Event Service's untyped channels. Each test runs on omniEvents too, which is the oracle."""

import contextlib
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import CosEventChannelAdmin
import CosEventComm
import omniORB
import pytest
from omniORB import CORBA
from omniORB import any as anys

from support.broker import ROOT, is_listening, is_network_private
from support.channel_clients import servant
from support.waiting import PATIENCE_SECONDS, wait_until

OMNIEVENTS_PORT = 11169


@pytest.fixture(scope="module")
def omnievents(tmp_path_factory):
    assert is_network_private(), "omniEvents listens on every address; run the tests under scripts/isolated"
    command = [ROOT / "scripts/peers/omnievents", tmp_path_factory.mktemp("omnievents")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server, contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        wait_until(lambda: is_listening("127.0.0.1", OMNIEVENTS_PORT), "omniEvents to listen")
        yield f"corbaloc:iiop:1.2@127.0.0.1:{OMNIEVENTS_PORT}"


@pytest.fixture(params=["trunkline", "omnievents"])
def channel(request, orb, name):
    if request.param == "trunkline":
        address = f"corbaloc:iiop:1.2@{request.getfixturevalue('corba_broker').host}:2809"
    else:
        address = request.getfixturevalue("omnievents")
        command = ["eventc", "-i", name, "-c", "1000000", "-R", "10", f"{address}/omniEvents"]
        wait_until(lambda: subprocess.run(command, capture_output=True).returncode == 0, "a channel")
    channel = orb.string_to_object(f"{address}/{name}")._narrow(CosEventChannelAdmin.EventChannel)
    channel.is_ours = request.param == "trunkline"
    if not channel.is_ours:
        # Its `destroy` may also hang.
        omniORB.setClientCallTimeout(channel, 5000)
    yield channel
    with contextlib.suppress(CORBA.OBJECT_NOT_EXIST if channel.is_ours else CORBA.SystemException):
        channel.destroy()


def connect(channel, style, side, **options):
    """Returns the proxy, with the servant as its `client`."""
    admin, part = (channel.for_consumers(), "supplier") if side == "consumer" else (channel.for_suppliers(), "consumer")
    proxy = getattr(admin, f"obtain_{style}_{part}")()
    proxy.client = servant(f"Plain{style.title()}{side.title()}", **options)
    proxy.connect = lambda: getattr(proxy, f"connect_{style}_{side}")(proxy.client._this())
    proxy.disconnect = getattr(proxy, f"disconnect_{style}_{part}")
    proxy.connect()
    return proxy


def push_all(supplier, values):
    for value in values:
        supplier.push(anys.to_any(value))


def only_ours(channel, reason):
    if not channel.is_ours:
        pytest.skip(f"omniEvents {reason}")


EVERY_PROXY = pytest.mark.parametrize(
    ("style", "side"), [(style, side) for style in ("push", "pull") for side in ("consumer", "supplier")]
)


@pytest.mark.parametrize("supplies_by", ["push", "pull"])
@pytest.mark.parametrize("consumes_by", ["push", "pull"])
def test_every_consumer_gets_every_event_in_order(channel, supplies_by, consumes_by):
    consumers = [connect(channel, consumes_by, "consumer") for _ in range(2)]
    supplier, values = connect(channel, supplies_by, "supplier"), [*range(20), "text", 2.5, [1, 2]]
    for value in values:
        supplier.push(anys.to_any(value)) if supplies_by == "push" else supplier.client.supply.put(value)
    for consumer in consumers:
        receive = consumer.client.receive if consumes_by == "push" else lambda: pull(consumer)  # noqa: B023
        assert [receive().value() for _ in values] == values


def pull(consumer):
    """omniEvents' `pull` does not wait, and raises TRANSIENT instead."""
    return wait_until(lambda: (found := consumer.try_pull())[1] and found[0], "an event")


def test_try_pull_does_not_wait_and_a_late_consumer_gets_nothing_old(channel):
    early, supplier = connect(channel, "pull", "consumer"), connect(channel, "push", "supplier")
    assert early.try_pull()[1] is False
    push_all(supplier, ["old"])
    assert pull(early).value() == "old"
    late = connect(channel, "pull", "consumer")
    push_all(supplier, ["new"])
    assert (pull(late).value(), late.try_pull()[1]) == ("new", False)


def test_pull_waits_for_an_event_or_for_the_end(channel):
    only_ours(channel, "does not wait in pull")
    consumer, supplier = connect(channel, "pull", "consumer"), connect(channel, "push", "supplier")
    with ThreadPoolExecutor() as threads:
        pulls = [threads.submit(consumer.pull) for _ in range(2)]
        assert consumer.try_pull()[1] is False
        push_all(supplier, ["one"])
        wait_until(lambda: any(it.done() for it in pulls), "a pull to return")
        served, waiting = sorted(pulls, key=lambda it: not it.done())
        assert served.result().value() == "one"
        consumer.disconnect()
        # The second, if the pull was still on its way.
        assert isinstance(waiting.exception(PATIENCE_SECONDS), CosEventComm.Disconnected | CORBA.OBJECT_NOT_EXIST)


@EVERY_PROXY
def test_a_proxy_connects_once(channel, style, side):
    with pytest.raises(CosEventChannelAdmin.AlreadyConnected):
        connect(channel, style, side).connect()


def test_a_client_that_must_be_called_cannot_be_nil(channel):
    with pytest.raises(CORBA.BAD_PARAM):
        channel.for_consumers().obtain_push_supplier().connect_push_consumer(None)
    with pytest.raises(CORBA.BAD_PARAM):
        channel.for_suppliers().obtain_pull_consumer().connect_pull_supplier(None)
    consumer, supplier = channel.for_consumers().obtain_pull_supplier(), channel.for_suppliers().obtain_push_consumer()
    consumer.connect_pull_consumer(None)
    supplier.connect_push_supplier(None)
    push_all(supplier, [1])
    assert pull(consumer).value() == 1


def test_a_pull_before_connecting_is_refused(channel):
    proxy = channel.for_consumers().obtain_pull_supplier()
    for operation in (proxy.pull, proxy.try_pull):
        with pytest.raises(CosEventComm.Disconnected):
            operation()


def test_a_push_before_connecting_is_refused(channel):
    only_ours(channel, "takes it")
    with pytest.raises(CosEventComm.Disconnected):
        push_all(channel.for_suppliers().obtain_push_consumer(), [1])


def destroy(channel):
    """omniEvents races with its own threads here. Now and then it raises, with the work half done."""
    try:
        channel.destroy()
    except CORBA.SystemException as failure:
        if channel.is_ours:
            raise
        pytest.skip(f"omniEvents has failed to destroy a channel: {failure}")


def assert_gone(channel, operation):
    """omniEvents removes its objects some time after it has called their clients."""

    def is_gone():
        try:
            operation()
        except CORBA.OBJECT_NOT_EXIST:
            return True
        return False

    assert is_gone() if channel.is_ours else wait_until(is_gone, "the object to go")


@EVERY_PROXY
def test_a_client_that_disconnects_is_called_back_once(channel, style, side):
    proxy, witness = connect(channel, style, side), connect(channel, "push", "consumer")
    proxy.disconnect()
    proxy.client.await_disconnect()
    destroy(channel)
    witness.client.await_disconnect()
    assert proxy.client.disconnects == 1
    assert_gone(channel, proxy.disconnect)


def test_destroying_a_channel_calls_every_client_once(channel):
    proxies = [connect(channel, style, side) for style in ("push", "pull") for side in ("consumer", "supplier")]
    admin = channel.for_consumers()
    destroy(channel)
    for proxy in proxies:
        proxy.client.await_disconnect()
    for operation in (channel.for_consumers, admin.obtain_push_supplier, proxies[0].disconnect):
        assert_gone(channel, operation)
    assert [proxy.client.disconnects for proxy in proxies] == [1] * 4


def test_a_consumer_that_says_it_is_disconnected_loses_its_proxy(channel):
    def leave(_):
        raise CosEventComm.Disconnected

    leaver, stayer = connect(channel, "push", "consumer", on_push=leave), connect(channel, "push", "consumer")
    push_all(connect(channel, "push", "supplier"), range(3))
    assert stayer.client.bodies(3) == [0, 1, 2]
    leaver.client.await_disconnect()
    # omniEvents keeps the proxy, unconnected.
    assert not channel.is_ours or leaver._non_existent()


def test_a_stuck_consumer_delays_nobody_else(channel):
    released = threading.Event()
    stuck = connect(channel, "push", "consumer", on_push=lambda _: released.wait(PATIENCE_SECONDS))
    quick = connect(channel, "push", "consumer")
    push_all(connect(channel, "push", "supplier"), range(300))
    assert quick.client.bodies(300) == list(range(300))
    assert stuck.client.events.empty()
    released.set()
    assert stuck.client.bodies(300) == list(range(300))
