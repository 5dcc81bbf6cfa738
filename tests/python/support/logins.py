"""A real client of each protocol behind one face. Each checks that a refusal comes in its protocol's own form."""

import contextlib
import queue
import uuid
from types import SimpleNamespace
from urllib.parse import urlencode

import proton
from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from proton.reactor import Container
from proton.utils import BlockingConnection, ConnectionClosed, LinkDetached

from support.amqp import AMQP_PORT
from support.api import Api, basic
from support.broker import MQTT_PORT, WEBSOCKET_PORT
from support.client import Client, Disconnected, Refused, unique_name
from support.mqtt_client import properties
from support.waiting import PATIENCE_SECONDS

NOT_AUTHORIZED = 0x87


class NotAdmitted(Exception):
    """The login was refused."""


class Denied(Exception):
    """A right was refused, or access has ended."""


class Stomp(Client):
    """Destinations are written as `topic://a.b`, or as STOMP writes them."""

    def __init__(self, host, user=None, password=None, client_id=None, version="1.2"):
        super().__init__(host, version)
        given = {"login": user, "passcode": password, "client-id": client_id}
        try:
            self.connect({name: value for name, value in given.items() if value is not None})
        except Refused as refusal:
            self.wait_closed()
            raise NotAdmitted(str(refusal)) from None

    def answer(self):
        try:
            return super().answer()
        except Refused as refusal:
            if self.connected and ("not authorized" in str(refusal) or "withdrawn" in str(refusal)):
                raise Denied(str(refusal)) from None
            raise

    @staticmethod
    def _spell(destination):
        return destination.replace("queue://", "/queue/").replace("topic://", "/topic/")

    def put(self, destination, text, reply_to=None):
        self.send(self._spell(destination), text, {"reply-to": self._spell(reply_to)} if reply_to else None)

    def listen(self, destination):
        self.subscribe(self._spell(destination))

    def get(self):
        try:
            return self.receive().body.decode()
        except Disconnected:
            return self.answer()

    def close(self):
        self.drop()


class Amqp:
    def __init__(self, host, user=None, password=None, client_id=None, **options):
        container = Container()
        container.container_id = client_id or unique_name()
        if password is not None:
            options |= {"user": user, "password": password, "allowed_mechs": "PLAIN"}
        try:
            self.connection = BlockingConnection(f"{host}:{AMQP_PORT}", PATIENCE_SECONDS, container, **options)
        except proton.ConnectionException as refusal:
            if "amqp:unauthorized-access" not in str(refusal):
                raise
            raise NotAdmitted(str(refusal)) from None
        self._senders, self._receiver = {}, None

    @contextlib.contextmanager
    def _refusals(self):
        try:
            yield
        except (LinkDetached, ConnectionClosed) as refusal:
            if refusal.condition != "amqp:unauthorized-access":
                raise
            raise Denied(str(refusal)) from None

    def put(self, destination, text, *, relay=False, **fields):
        target = None if relay else destination
        with self._refusals():
            if target not in self._senders:
                self._senders[target] = self.connection.create_sender(target, name=str(uuid.uuid4()))
            delivery = self._senders[target].send(proton.Message(text, address=destination, **fields), error_states=[])
        if delivery.remote_state != proton.Delivery.ACCEPTED:
            assert delivery.remote.condition.name == "amqp:unauthorized-access"
            raise Denied(delivery.remote.condition.description)

    def listen(self, destination, **options):
        with self._refusals():
            self._receiver = self.connection.create_receiver(destination, credit=10, **options)

    def receive(self):
        with self._refusals():
            message = self._receiver.receive()
            self._receiver.accept()
        return message

    def get(self):
        # A binary body is a view of its message's memory, so the message has to be kept.
        message = self.receive()
        return message.body if isinstance(message.body, str) else bytes(message.body).decode()

    def close(self):
        with contextlib.suppress(proton.ProtonException):
            self.connection.close()


class Mqtt5:
    PROTOCOL, TRANSPORT, PORT = paho.MQTTv5, "tcp", MQTT_PORT

    def __init__(
        self, host, user=None, password=None, client_id=None, *, keep=False, will=None, will_delay=0, tls=None
    ):
        self._is_v5 = paho.MQTTv5 == self.PROTOCOL
        self._answers, self._messages = queue.Queue(), queue.Queue()
        self.client_id = client_id or unique_name()
        client = self._client = paho.Client(
            paho.CallbackAPIVersion.VERSION2,
            self.client_id,
            clean_session=None if self._is_v5 else not keep,
            protocol=self.PROTOCOL,
            transport=self.TRANSPORT,
            reconnect_on_failure=False,
        )
        client.on_connect = lambda _client, _data, flags, reason, _: self._answers.put((flags, reason))
        client.on_subscribe = lambda _client, _data, _id, codes, _: self._answers.put(codes[0])
        client.on_publish = lambda _client, _data, _id, reason, _: self._answers.put(reason)
        client.on_message = lambda _client, _data, message: self._messages.put(message)
        client.on_disconnect = lambda *_: [waiting.put(None) for waiting in (self._answers, self._messages)]
        client.username_pw_set(user, password)
        if will:
            delay = properties(PacketTypes.WILLMESSAGE, {"WillDelayInterval": will_delay}) if will_delay else None
            client.will_set(self._spell(will), "gone", qos=1, properties=delay)
        if tls:
            client.tls_set_context(tls)
        expiry = properties(PacketTypes.CONNECT, {"SessionExpiryInterval": 3600 if keep else 0})
        client.connect(host, self.PORT, **({"clean_start": not keep, "properties": expiry} if self._is_v5 else {}))
        client.loop_start()
        flags, reason = self._answers.get(timeout=PATIENCE_SECONDS)
        if reason != 0:
            client.loop_stop()
            raise NotAdmitted(reason.getName())
        self.session_present = flags.session_present

    @staticmethod
    def _spell(destination):
        return destination.removeprefix("topic://").translate(str.maketrans(".*>", "/+#"))

    def _confirm(self, refusal):
        answer = self._answers.get(timeout=PATIENCE_SECONDS)
        if answer is None or answer.is_failure:
            assert (answer and answer.value) == refusal
            raise Denied

    def put(self, destination, text, reply_to=None, *, retain=False, **values):
        values |= {"ResponseTopic": self._spell(reply_to)} if reply_to else {}
        extra = properties(PacketTypes.PUBLISH, values) if values else None
        self._client.publish(self._spell(destination), text, 1, retain, extra)
        # Before version 5 the only way to refuse a message is to hang up.
        self._confirm(NOT_AUTHORIZED if self._is_v5 else None)

    def listen(self, destination):
        self._client.subscribe(self._spell(destination), 1)
        self._confirm(NOT_AUTHORIZED if self._is_v5 else 0x80)

    def receive(self):
        message = self._messages.get(timeout=PATIENCE_SECONDS)
        if message is None:
            raise Denied
        return message

    def get(self):
        return self.receive().payload.decode()

    def crash(self):
        self._client.socket().shutdown(2)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


class Mqtt3(Mqtt5):
    PROTOCOL = paho.MQTTv311


class MqttOverWebSocket(Mqtt5):
    TRANSPORT, PORT = "websockets", WEBSOCKET_PORT


class Http:
    """ActiveMQ's REST servlet. It has no connection, so it is not among `PROTOCOLS`."""

    def __init__(self, host, user=None, password=None):
        self._api = Api(SimpleNamespace(host=host), basic(user, password) if user else None)
        self._source, self._early = None, None

    def _ask(self, method, **parameters):
        answer = self._api.request(method, f"/api/message?{urlencode(parameters)}")
        if answer.status in (401, 403):
            raise (NotAdmitted if answer.status == 401 else Denied)(answer.text)
        assert answer.status in (200, 204), answer.text
        return answer.text

    def put(self, destination, text, reply_to=None):
        self._ask("POST", destination=destination, body=text, **({"JMSReplyTo": reply_to} if reply_to else {}))

    def listen(self, destination):
        self._source = {"destination": destination, "clientId": unique_name()}
        self._early = self._ask("GET", **self._source, readTimeout=0)

    def get(self):
        early, self._early = self._early, None
        return early or self._ask("GET", **self._source)

    def close(self):
        pass


PROTOCOLS = [Stomp, Amqp, Mqtt3, Mqtt5, MqttOverWebSocket]
