"""Eclipse Paho, with calls that wait for their answers."""

import queue
import socket

from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from support.broker import MQTT_PORT
from support.client import unique_name
from support.waiting import PATIENCE_SECONDS

LEVELS = {"3.1": paho.MQTTv31, "3.1.1": paho.MQTTv311, "5": paho.MQTTv5}


def properties(packet_type, values):
    made = Properties(packet_type)
    for name, value in values.items():
        setattr(made, name, value)
    return made


class Paho:
    def __init__(self, host, level, client_id=None, *, keep=False, will=None):
        """With `keep`, the session is resumed if there is one, and outlasts the connection."""
        self.is_v5 = level == "5"
        self._messages, self._answers, self._endings = queue.Queue(), queue.Queue(), queue.Queue()
        client = self._client = paho.Client(
            paho.CallbackAPIVersion.VERSION2,
            unique_name()[-20:] if client_id is None else client_id,
            clean_session=None if self.is_v5 else not keep,
            protocol=LEVELS[level],
            reconnect_on_failure=False,
        )
        client.on_message = lambda _client, _data, message: self._messages.put(message)
        client.on_connect = lambda _client, _data, *answer: self._answers.put(answer)
        client.on_subscribe = client.on_unsubscribe = lambda _client, _data, _id, codes, _: self._answers.put(codes)
        client.on_disconnect = lambda _client, _data, _flags, reason, _: self._endings.put(reason)
        if will:
            client.will_set(**will)
        expiry = properties(PacketTypes.CONNECT, {"SessionExpiryInterval": 3600 if keep else 0})
        client.connect(host, MQTT_PORT, **({"clean_start": not keep, "properties": expiry} if self.is_v5 else {}))
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.loop_start()
        flags, reason, self.granted = self._answers.get(timeout=PATIENCE_SECONDS)
        assert reason == 0
        self.session_present = flags.session_present

    def subscribe(self, topic_filter, qos=1, *, identifier=None, **options):
        if self.is_v5:
            extra = properties(PacketTypes.SUBSCRIBE, {"SubscriptionIdentifier": identifier} if identifier else {})
            self._client.subscribe(topic_filter, options=SubscribeOptions(qos, **options), properties=extra)
        else:
            self._client.subscribe(topic_filter, qos)
        assert [code.value for code in self._answers.get(timeout=PATIENCE_SECONDS)] == [qos]
        return self

    def unsubscribe(self, topic_filter):
        self._client.unsubscribe(topic_filter)
        return [code.value for code in self._answers.get(timeout=PATIENCE_SECONDS)]

    def publish(self, topic, payload="", qos=1, retain=False, **values):
        extra = properties(PacketTypes.PUBLISH, values) if values else None
        sending = self._client.publish(topic, payload, qos, retain, extra)
        sending.wait_for_publish(PATIENCE_SECONDS)
        assert sending.is_published()

    def receive(self):
        return self._messages.get(timeout=PATIENCE_SECONDS)

    def texts(self, count):
        return [self.receive().payload.decode() for _ in range(count)]

    def rest(self):
        """All that has come by the time that a marker, published now, has gone through the broker."""
        marker = unique_name()
        self.subscribe(marker, 2).publish(marker, qos=2)
        messages = []
        while (message := self.receive()).topic != marker:
            messages.append(message)
        self.unsubscribe(marker)
        return messages

    def wait_for_end(self):
        return self._endings.get(timeout=PATIENCE_SECONDS)

    def disconnect(self):
        self._client.disconnect()
        self.wait_for_end()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
