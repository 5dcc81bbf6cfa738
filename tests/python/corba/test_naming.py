"""The naming service, and who may use it."""

import contextlib

import CosEventChannelAdmin
import CosNotifyChannelAdmin
import pytest
from CosNaming import NameComponent, NamingContext, NamingContextExt, ncontext, nobject
from omniORB import CORBA

from support import giop
from support.broker import refusal
from support.secured import password_of, rule, users

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no CORBA")


@pytest.fixture
def root_of(locate):
    return lambda broker: locate(broker, "NameService")._narrow(NamingContextExt)


@pytest.fixture
def root(root_of, corba_broker):
    return root_of(corba_broker)


def path(*ids):
    return [NameComponent(part, "") for part in ids]


def why_not_found(call, *arguments):
    with pytest.raises(NamingContext.NotFound) as raised:
        call(*arguments)
    return raised.value.why, [part.id for part in raised.value.rest_of_name]


def test_channels_and_the_factory_are_found(orb, locate, corba_broker, root, name):
    assert why_not_found(root.resolve, path(name)) == (NamingContext.missing_node, [name])
    channel = locate(corba_broker, f"{name}.east")._narrow(CosEventChannelAdmin.EventChannel)
    found = orb.string_to_object(f"corbaname::{corba_broker.host}#{name}.east")
    assert found._narrow(CosEventChannelAdmin.EventChannel).for_consumers()._is_equivalent(channel.for_consumers())
    assert f"{name}.east" in [binding.binding_name[0].id for binding in root.list(10_000)[0]]
    assert root.resolve_str("NotifyEventChannelFactory")._narrow(CosNotifyChannelAdmin.EventChannelFactory)


def test_names_are_bound_rebound_and_unbound(root, name):
    folder, other = root.bind_new_context(path(name)), root.new_context()
    root.bind(path(name, "a"), root)
    assert folder.resolve(path("a"))._is_equivalent(root)
    with pytest.raises(NamingContext.AlreadyBound):
        folder.bind(path("a"), other)
    folder.rebind(path("a"), other)
    assert root.resolve_str(f"{name}/a")._is_equivalent(other)
    assert why_not_found(root.resolve, path(name, "a", "b")) == (NamingContext.not_context, ["a", "b"])
    assert why_not_found(root.resolve, path(name, "x", "y")) == (NamingContext.missing_node, ["x", "y"])
    assert why_not_found(root.rebind, path(name), other) == (NamingContext.not_object, [name])
    assert why_not_found(folder.rebind_context, path("a"), other) == (NamingContext.not_context, ["a"])
    with pytest.raises(NamingContext.InvalidName):
        root.resolve([])
    with pytest.raises(NamingContext.NotEmpty):
        folder.destroy()
    folder.unbind(path("a"))
    assert why_not_found(folder.unbind, path("a")) == (NamingContext.missing_node, ["a"])
    folder.destroy()
    assert folder._non_existent()


def test_an_iterator_gives_the_rest_of_a_list(root):
    folder = root.new_context()
    for part in "abcd":
        folder.bind(path(part), root)
    folder.bind_context(path("e"), root)
    assert folder.list(5)[1] is None
    first, rest = folder.list(1)
    bindings = [*first, rest.next_one()[1], *rest.next_n(2)[1], *rest.next_n(9)[1]]
    listed = [(binding.binding_name[0].id, binding.binding_type) for binding in bindings]
    assert listed == [*((part, nobject) for part in "abcd"), ("e", ncontext)]
    assert (rest.next_one()[0], rest.next_n(1)) == (False, (False, []))
    rest.destroy()
    assert rest._non_existent()


def test_names_have_a_notation(root):
    text = r"a.b/./.c/d\/e\.f\\"
    name = root.to_name(text)
    assert [(part.id, part.kind) for part in name] == [("a", "b"), ("", ""), ("", "c"), ("d/e.f\\", "")]
    assert root.to_string(name) == text
    assert root.to_url(":host", "a b/c") == "corbaname::host#a%20b/c"
    for invalid in ["", "a//b", "a.", "a.b.c", "a/", "a\\b"]:
        with pytest.raises(NamingContext.InvalidName):
            root.to_name(invalid)
    with pytest.raises(NamingContextExt.InvalidAddress):
        root.to_url("", "a")


def test_names_survive_a_kill_and_lead_into_other_servers(new_corba_broker, root_of, root, name):
    broker = new_corba_broker()
    own, remote = root_of(broker), root.new_context()
    folder, gone = own.bind_new_context(path("folder")), own.new_context()
    folder.bind_context(path("remote"), remote)
    gone.destroy()
    broker.restart()
    with contextlib.suppress(CORBA.COMM_FAILURE, CORBA.TRANSIENT):
        own._non_existent()
    own.new_context()
    assert (folder._non_existent(), gone._non_existent()) == (False, True)
    own.bind(path("folder", "remote", name), folder)
    assert remote.resolve(path(name))._is_equivalent(own.resolve_str(f"folder/remote/{name}"))
    assert why_not_found(own.resolve, path("folder", "remote", "x")) == (NamingContext.missing_node, ["x"])


def test_clients_are_known_by_password_or_address(new_corba_broker, cleanup):
    rules = rule("topic://corba.>", read="readers", write="writers", admin="writers")
    by_address = '[[corba.client]]\nfrom = "127.9.0.0/16"\nuser = "legacy"\n'
    broker = new_corba_broker(users(ann="writers", bob="readers", legacy="writers") + rules + by_address)

    def outcome(contexts=(), source="127.0.0.1"):
        connection = giop.socket.create_connection((broker.host, 2809), source_address=(source, 0))
        client = cleanup.enter_context(contextlib.closing(giop.Giop(connection)))
        reply = client.call(client.request(b"NameService", "new_context", contexts))
        if reply.status == giop.FORWARD:
            reply = client.call(client.request(reply.key(), "new_context", contexts))
        return "done" if reply.status == giop.NO_EXCEPTION else reply.fault()

    assert outcome(giop.gssup("ann", password_of("ann"))) == outcome(source="127.9.1.1") == "done"
    assert outcome(giop.gssup("bob", password_of("bob"))) == "NO_PERMISSION"
    assert outcome(giop.gssup("ann", "wrong"), "127.9.1.1") == outcome() == "NO_PERMISSION"


def test_a_client_that_is_never_admitted_is_closed(new_corba_broker, cleanup):
    broker = new_corba_broker('[limits]\nhandshake_timeout = "1s"\n' + users(ann=""))
    client = cleanup.enter_context(contextlib.closing(giop.Giop.to(broker.host)))
    client.send(giop.REQUEST, client.request(b"NameService", "_non_existent", is_oneway=True))
    assert client.receive() is None


def test_a_certificate_identifies_a_client(listening, authority, cleanup, tmp_path):
    settings = tmp_path / "trunkline.toml"
    settings.write_text('[[security.user]]\nname = "ann"\ncertificates = ["CN=ann,O=Example"]\n')
    options = [*authority.server.flags, "--tls-client-ca", authority.certificate, "--config", settings]
    broker = listening("iiop+ssl:2809?wantClientAuth=true", options=options)
    for identity, status in [(authority.issue("ann"), giop.NO_EXCEPTION), (None, giop.FORWARD)]:
        connection = authority.context(identity).wrap_socket(giop.socket.create_connection((broker.host, 2809)))
        client = cleanup.enter_context(contextlib.closing(giop.Giop(connection)))
        assert client.call(client.request(b"NameService", "_non_existent")).status == status


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('call_back = ["10.0.0.0/40"]', "is no address"),
        ('advertised_host = "a:1"', "without a port"),
        ('client = [{ from = "name", user = "u" }]', "known only by its address"),
        ('idl = "missing.idl"', "missing.idl"),
    ],
)
def test_mistakes_in_the_settings_are_named(tmp_path, setting, complaint):
    (tmp_path / "trunkline.toml").write_text(f"[corba]\n{setting}\n")
    assert complaint in refusal(tmp_path, "--corba", "--config", "trunkline.toml")
