package trunkline.support;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.lang.reflect.Field;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import javax.transaction.xa.Xid;
import org.apache.activemq.artemis.api.core.TransportConfiguration;
import org.apache.activemq.artemis.core.client.impl.ClientConsumerInternal;
import org.apache.activemq.artemis.core.client.impl.ClientSessionInternal;
import org.apache.activemq.artemis.core.remoting.impl.netty.NettyConnectorFactory;
import org.apache.activemq.artemis.core.transaction.impl.XidImpl;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQDestination;
import org.apache.activemq.artemis.jms.client.ActiveMQJMSConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQMessageConsumer;
import org.apache.activemq.artemis.jms.client.ActiveMQQueue;
import org.apache.activemq.artemis.jms.client.ActiveMQSession;
import org.junit.jupiter.api.TestInfo;

/** What the support classes need beyond JMS, from the client of Artemis or, once renamed, of HornetQ. */
final class StockClient {
    static final boolean IS_CLASSIC = false;
    /** About what a test's message takes of a consumer's window. */
    private static final int MESSAGE_BYTES = 200;
    /** The shared tests that are about the Classic client, and why each cannot hold for these. */
    private static final Map<String, String> CLASSIC_ONLY = Map.of(
            "consumerHoldsExactlyItsPrefetch", "a window counts bytes",
            "connectionConsumerFeedsASessionPool", "the client has no connection consumers",
            "compositeAndVirtualTopicSendsTakePartAcrossACrash", "the client spells a topic otherwise",
            "selectsByExtensions", "the client refuses Classic's functions",
            "bodyOfAHundredMegabytes", "LargeMessageTest has larger ones",
            "brokerRefusesASendToADeletedQueue", "over Core it goes nowhere and succeeds",
            "rollbacksAreCountedByTheClientAlone", "the broker counts them",
            "individualAcknowledgementRemovesOneMessage", "the client does not say which others it has handed over",
            "eachCloseCountsOneDelivery", "the same, for individual acknowledgement",
            "recoverReplaysWhatIsUnacknowledged", "the client has the next message counted too");

    private StockClient() {}

    static void skipUnlessMeantFor(TestInfo test) {
        String name = test.getTestMethod().orElseThrow().getName();
        assumeFalse(CLASSIC_ONLY.containsKey(name), CLASSIC_ONLY.get(name));
        boolean isHornetQ = ActiveMQSession.class.getName().contains("hornetq");
        assumeFalse(isHornetQ && name.equals("anotherConnectionJoinsTheBranch"), "to this client, no two are the same");
        assumeFalse(Broker.isArtemis() && ArtemisDifference.TESTS.containsKey(name), ArtemisDifference.TESTS.get(name));
    }

    /** Options are the Classic client's, where this one has their like, or this one's own. */
    static ActiveMQConnectionFactory factory(String url, String... options) {
        URI uri = URI.create(url);
        Map<String, Object> place = new HashMap<>(Map.of("host", uri.getHost(), "port", uri.getPort()));
        var connector = new TransportConfiguration(NettyConnectorFactory.class.getName(), place);
        var factory = new ActiveMQJMSConnectionFactory(false, connector);
        factory.setRetryInterval(50);
        for (String option : String.join("&", options).split("&")) {
            String value = option.substring(option.indexOf('=') + 1);
            switch (option.replaceFirst("=.*", "")) {
                case "jms.prefetchPolicy.all" -> factory.setConsumerWindowSize(Integer.parseInt(value) * MESSAGE_BYTES);
                case "jms.clientID" -> factory.setClientID(value);
                case "jms.useAsyncSend" -> factory.setBlockOnDurableSend(false);
                case "jms.alwaysSyncSend" -> factory.setBlockOnNonDurableSend(true);
                case "confirmationWindowSize" -> factory.setConfirmationWindowSize(Integer.parseInt(value));
                case "consumerWindowSize" -> factory.setConsumerWindowSize(Integer.parseInt(value));
                case "compressLargeMessage", "jms.useCompression" ->
                        factory.setCompressLargeMessage(Boolean.parseBoolean(value));
                case "producerWindowSize", "jms.producerWindowSize" ->
                        factory.setProducerWindowSize(Integer.parseInt(value));
                case "reconnectAttempts" -> factory.setReconnectAttempts(Integer.parseInt(value));
                case "connectionTTL" -> {
                    factory.setConnectionTTL(Long.parseLong(value));
                    factory.setClientFailureCheckPeriod(Long.parseLong(value) / 2);
                }
                case "callTimeout" -> factory.setCallTimeout(Long.parseLong(value));
                default -> {
                    // It tunes OpenWire, or the Classic client's own redelivery.
                }
            }
        }
        return factory;
    }

    static ActiveMQConnection xaConnection(String url, String... options) throws JMSException {
        return (ActiveMQConnection) factory(url, options).createXAConnection();
    }

    static ActiveMQConnection connectionOf(Session session) {
        return (ActiveMQConnection) field(ActiveMQSession.class, "connection", session);
    }

    static boolean isDeleted(ActiveMQConnection connection, ActiveMQDestination temporary) throws Exception {
        var session = connection.getInitialSession();
        var name = temporary.getSimpleAddress();
        return !(temporary.isQueue() ? session.queueQuery(name).isExists() : session.addressQuery(name).isExists());
    }

    static int bufferedCount(MessageConsumer consumer) {
        return ((ClientConsumerInternal) field(ActiveMQMessageConsumer.class, "consumer", consumer)).getBufferSize();
    }

    private static Object field(Class<?> type, String name, Object owner) {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field.get(owner);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    static void cut(ActiveMQConnection connection) {
        ((ClientSessionInternal) connection.getInitialSession()).getConnection().getTransportConnection().close();
    }

    static ActiveMQDestination with(ActiveMQDestination queue, String options) {
        return new ActiveMQQueue(queue.getName() + "?" + options.replace("consumer.priority", "consumer-priority"));
    }

    static Xid xid(int format, byte[] global, byte[] qualifier) {
        return new XidImpl(qualifier, format, global);
    }
}
