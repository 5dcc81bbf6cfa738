package trunkline.matrix;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.eclipse.paho.mqttv5.client.MqttAsyncClient;
import org.eclipse.paho.mqttv5.common.MqttException;
import org.eclipse.paho.mqttv5.common.MqttMessage;
import org.eclipse.paho.mqttv5.common.MqttSubscription;
import org.eclipse.paho.mqttv5.common.packet.MqttProperties;
import org.eclipse.paho.mqttv5.common.packet.UserProperty;
import trunkline.support.Await;

/** Eclipse Paho in MQTT 5. Each character of a correlation id stands for one byte of correlation data. */
final class MqttPeer implements Peer {
    private final MqttAsyncClient client;
    private final BlockingQueue<MqttMessage> messages = new LinkedBlockingQueue<>();
    private String responseTopic;
    private MqttProperties received;

    MqttPeer(MqttAsyncClient client) throws MqttException {
        this.client = client;
        client.connect().waitForCompletion(Await.PATIENCE_MS);
    }

    @Override
    public void subscribe(Kind kind, String name, String selector) throws MqttException {
        assertEquals(Kind.TOPIC, kind, "MQTT subscribes only to topics");
        assertNull(selector, "MQTT has no selectors");
        MqttProperties properties = new MqttProperties();
        // Paho fails on an empty list here. It takes 0 for no identifier.
        properties.setSubscriptionIdentifiers(List.of(0));
        MqttSubscription subscription = new MqttSubscription(spell(name), 1);
        client.subscribe(subscription, null, null, (topic, message) -> messages.add(message), properties)
                .waitForCompletion(Await.PATIENCE_MS);
    }

    @Override
    public void expectReplies(Kind kind, String name) throws MqttException {
        subscribe(kind, name, null);
        responseTopic = spell(name);
    }

    @Override
    public void publish(String topic, Sample sample) throws MqttException {
        send(spell(topic), sample);
    }

    @Override
    public Sample receive() throws InterruptedException {
        MqttMessage message = Await.next(messages);
        received = message.getProperties();
        Map<String, String> properties = new HashMap<>();
        received.getUserProperties().forEach(property -> properties.put(property.getKey(), property.getValue()));
        Object body = received.getPayloadFormat() ? new String(message.getPayload(), UTF_8) : message.getPayload();
        return new Sample(body, message.getQos() > 0, correlationId(), properties.get("JMSType"), properties);
    }

    @Override
    public void reply(String text) throws MqttException {
        send(received.getResponseTopic(), new Sample(text, true, correlationId(), null, Map.of()));
    }

    private String correlationId() {
        return received.getCorrelationData() == null ? null : new String(received.getCorrelationData(), ISO_8859_1);
    }

    private void send(String topic, Sample sample) throws MqttException {
        List<UserProperty> pairs = new ArrayList<>();
        sample.properties().forEach((name, value) -> pairs.add(new UserProperty(name, value.toString())));
        if (sample.type() != null) {
            pairs.add(new UserProperty("JMSType", sample.type()));
        }
        MqttProperties properties = new MqttProperties();
        properties.setUserProperties(pairs);
        properties.setPayloadFormat(sample.body() instanceof String);
        properties.setResponseTopic(responseTopic);
        if (sample.correlationId() != null) {
            properties.setCorrelationData(sample.correlationId().getBytes(ISO_8859_1));
        }
        byte[] payload = sample.body() instanceof String text ? text.getBytes(UTF_8) : (byte[]) sample.body();
        MqttMessage message = new MqttMessage(payload, sample.persistent() ? 1 : 0, false, properties);
        client.publish(topic, message).waitForCompletion(Await.PATIENCE_MS);
    }

    private static String spell(String name) {
        return name.replace('.', '/');
    }
}
