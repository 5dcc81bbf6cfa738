package trunkline.matrix;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Connection;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.eclipse.paho.mqttv5.client.MqttAsyncClient;
import org.eclipse.paho.mqttv5.client.persist.MemoryPersistence;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import trunkline.matrix.Peer.Kind;
import trunkline.matrix.Peer.Sample;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;
import trunkline.support.Messages;
import trunkline.support.RawStomp;

/** Any producer reaches any consumer as docs/mapping.md says. Every client but STOMP's uses port 61616. */
class MatrixTest extends ExtensionCase {
    private static final Map<String, Object> TYPED = Map.of("flag", true, "tiny", (byte) -1, "small", (short) 300,
            "count", 7, "big", 1L << 40, "ratio", 0.5f, "price", 2.25, "colour", "grün");

    enum Protocol {
        OPENWIRE,
        CORE,
        AMQP,
        STOMP,
        MQTT;

        boolean isTyped() {
            return this == OPENWIRE || this == CORE || this == AMQP;
        }
    }

    static Stream<Arguments> pairs() {
        return pairsWhere((from, to) -> true);
    }

    static Stream<Arguments> pairsFromJms() {
        return pairsWhere((from, to) -> from.isTyped());
    }

    static Stream<Arguments> pairsWithSelectors() {
        return pairsWhere((from, to) -> to != Protocol.MQTT);
    }

    private static Stream<Arguments> pairsWhere(BiPredicate<Protocol, Protocol> applies) {
        return Arrays.stream(Protocol.values()).flatMap(from ->
                Arrays.stream(Protocol.values()).filter(to -> applies.test(from, to)).map(to -> Arguments.of(from, to)));
    }

    @ParameterizedTest
    @MethodSource("pairs")
    void textStaysTextAndBytesStayBytes(Protocol from, Protocol to) throws Exception {
        Route route = route(from, to, null);
        for (String text : List.of("añ€😀", "", "long ".repeat(50_000))) {
            assertEquals(text, route.pass(Sample.of(text)).body());
        }
        for (byte[] bytes : List.of(new byte[] {'a'}, new byte[0], Messages.noise(200_000))) {
            assertArrayEquals(bytes, (byte[]) route.pass(Sample.of(bytes)).body());
        }
    }

    @ParameterizedTest
    @MethodSource("pairsFromJms")
    void mapsAndStreamsKeepTheirTypesOrBecomeText(Protocol from, Protocol to) throws Exception {
        Route route = route(from, to, null);
        List<Object> bodies = List.of(to.isTyped() ? TYPED : Map.of("count", 7), List.of(7L, "two", true, 'c', 0.5f));
        List<?> expected = switch (to) {
            case STOMP -> List.of("{\"count\":7}", "[7,\"two\",true,\"c\",0.5]");
            case MQTT -> List.of("{count=7}", "[7, two, true, c, 0.5]");
            default -> bodies;
        };
        assertEquals(expected.get(0), route.pass(Sample.of(bodies.get(0))).body());
        assertEquals(expected.get(1), route.pass(Sample.of(bodies.get(1))).body());
    }

    @ParameterizedTest
    @EnumSource(names = {"OPENWIRE", "CORE", "AMQP"})
    void stompSendsAMapByTransformation(Protocol to) throws Exception {
        String json = "{\"map\":{\"entry\":[{\"string\":\"count\",\"int\":7}]}}";
        Sample sent = new Sample(json, true, null, null, Map.of("transformation", "jms-map-json"));
        assertEquals(Map.of("count", 7), route(Protocol.STOMP, to, null).pass(sent).body());
    }

    @ParameterizedTest
    @MethodSource("pairs")
    void headersAndPropertiesArrive(Protocol from, Protocol to) throws Exception {
        Route route = route(from, to, null);
        Sample received = route.pass(new Sample("", true, "order-1", "invoice", TYPED));
        assertEquals(List.of(true, "order-1", "invoice"),
                Arrays.asList(received.persistent(), received.correlationId(), received.type()));
        TYPED.forEach((name, value) ->
                assertEquals(from.isTyped() && to.isTyped() ? value : value.toString(), received.properties().get(name)));
        boolean isRaisedToQos1 = to == Protocol.MQTT && from != Protocol.MQTT;
        assertEquals(isRaisedToQos1, route.pass(new Sample("", false, null, null, Map.of())).persistent());
    }

    @ParameterizedTest
    @MethodSource("pairsWithSelectors")
    void selectorsSeeHeadersAndProperties(Protocol from, Protocol to) throws Exception {
        String properties = from.isTyped() ? "count > 6 AND price < 2.5 AND flag" : "count = '7' AND flag = 'true'";
        String headers = "JMSCorrelationID = 'order-1' AND JMSType = 'invoice' AND JMSDeliveryMode = 'PERSISTENT'";
        Route route = route(from, to, properties + " AND " + headers);
        route.send(new Sample("other properties", true, "order-1", "invoice", Map.of("count", 6)));
        route.send(new Sample("another correlation id", true, "order-2", "invoice", TYPED));
        route.send(new Sample("another type", true, "order-1", "receipt", TYPED));
        route.send(new Sample("not persistent", false, "order-1", "invoice", TYPED));
        assertEquals("chosen", route.pass(new Sample("chosen", true, "order-1", "invoice", TYPED)).body());
    }

    @ParameterizedTest
    @MethodSource("pairs")
    void repliesFindTheRequester(Protocol from, Protocol to) throws Exception {
        for (Kind kind : from == Protocol.MQTT ? List.of(Kind.TOPIC) : List.of(Kind.values())) {
            Route route = route(from, to, null);
            route.producer().expectReplies(kind, uniqueName());
            assertAnswered(route, "request-" + kind);
        }
    }

    @ParameterizedTest
    @MethodSource("pairs")
    void correlationIdsOfEveryKindComeBack(Protocol from, Protocol to) throws Exception {
        Route route = route(from, to, null);
        route.producer().expectReplies(Kind.TOPIC, uniqueName());
        List<String> ids = switch (from) {
            case OPENWIRE, CORE -> List.of("ID:host-1:1:1:1:1");
            case AMQP -> List.of("ID:AMQP_BINARY:00FF", "ID:AMQP_BINARY:6162", "ID:AMQP_ULONG:7", "ID:plain");
            case STOMP -> List.of("a\\cb");
            case MQTT -> List.of("\0\377", "AMQP_BINARY:00");
        };
        for (String id : ids) {
            assertAnswered(route, id);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"OPENWIRE", "CORE", "AMQP", "STOMP"})
    void mqttFeedsAVirtualTopicAndOnlyQos0IsLostInACrash(Protocol to) throws Exception {
        String topic = "VirtualTopic." + uniqueName();
        String queue = "Consumer.A." + topic;
        consumer(session().createQueue(queue), prefetch(0));
        Peer device = peer(Protocol.MQTT);
        device.publish(topic, new Sample("lost", false, null, null, Map.of()));
        device.publish(topic, Sample.of("kept"));
        restart(Broker.Stop.SIGKILL);
        Peer consumer = peer(to);
        consumer.subscribe(Kind.QUEUE, queue, null);
        assertEquals("kept", consumer.receive().body());
    }

    private static void assertAnswered(Route route, String correlationId) throws Exception {
        route.pass(new Sample("question", true, correlationId, null, Map.of()));
        route.consumer().reply("answer");
        Sample answer = route.producer().receive();
        assertEquals(Arrays.asList("answer", correlationId), Arrays.asList(answer.body(), answer.correlationId()));
    }

    private record Route(Peer producer, Peer consumer, String topic) {
        void send(Sample sample) throws Exception {
            producer.publish(topic, sample);
        }

        Sample pass(Sample sample) throws Exception {
            send(sample);
            return consumer.receive();
        }
    }

    private Route route(Protocol from, Protocol to, String selector) throws Exception {
        Route route = new Route(peer(from), peer(to), uniqueName());
        route.consumer().subscribe(Kind.TOPIC, route.topic(), selector);
        return route;
    }

    private Peer peer(Protocol protocol) throws Exception {
        return switch (protocol) {
            case OPENWIRE -> new JmsPeer(connect());
            case CORE -> {
                // Large messages have tests of their own.
                var factory = new ActiveMQConnectionFactory(broker.url() + "?minLargeMessageSize=1000000");
                yield new JmsPeer(closeAfterTest(factory.createConnection()));
            }
            case AMQP -> {
                Connection connection = new JmsConnectionFactory(broker.url().replace("tcp", "amqp")).createConnection();
                yield new JmsPeer(closeAfterTest(connection));
            }
            case STOMP -> new StompPeer(closeAfterTest(new RawStomp(broker)));
            case MQTT -> {
                MqttAsyncClient client = new MqttAsyncClient(broker.url(), uniqueName(), new MemoryPersistence());
                closeAfterTest(() -> {
                    client.disconnectForcibly(0, 1, false);
                    client.close(true);
                });
                yield new MqttPeer(client);
            }
        };
    }
}
