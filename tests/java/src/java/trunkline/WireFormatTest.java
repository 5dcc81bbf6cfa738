package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.receive;

import jakarta.jms.Connection;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.stream.Stream;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.BrokerInfo;
import org.apache.activemq.openwire.OpenWireFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;
import trunkline.support.RawOpenWire;

/** Every version and encoding that a client can negotiate. */
class WireFormatTest extends BrokerCase {
    /** The client keeps 100 slots of the marshal cache free, so this is nearly the smallest that works. */
    private static final int SMALL_CACHE = 128;

    static Stream<Arguments> formats() {
        return Stream.of(6, 9, 10, 11, 12).flatMap(version -> Stream.of(
                arguments(version, true, true),
                arguments(version, true, false),
                arguments(version, false, true),
                arguments(version, false, false)));
    }

    @ParameterizedTest(name = "version {0}, tight {1}, cache {2}")
    @MethodSource("formats")
    void negotiatedFormatCarriesAWholeConversation(int version, boolean tight, boolean cache) throws Exception {
        ActiveMQConnection connection = connect(
                "wireFormat.version=" + version,
                "wireFormat.tightEncodingEnabled=" + tight,
                "wireFormat.cacheEnabled=" + cache,
                "wireFormat.cacheSize=" + SMALL_CACHE,
                clientId(uniqueName()),
                NO_REDELIVERY_DELAY);
        OpenWireFormat format = (OpenWireFormat) connection.getTransport().getWireFormat();
        assertEquals(version, format.getVersion());
        assertEquals(tight, format.isTightEncodingEnabled());
        assertEquals(cache, format.isCacheEnabled());

        exchangeDistinctObjects(connection, SMALL_CACHE + 20);
        exchangeWithDefaultClient(connection);
        Session session = session(connection);
        JMSException refusal = assertThrows(JMSException.class, () -> session.unsubscribe("never subscribed"));
        // A 6.x client translates javax class names in version 12 only.
        if (version == 12 || JMSException.class.getName().startsWith("javax")) {
            assertInstanceOf(InvalidDestinationException.class, refusal);
        }
    }

    @Test
    void cacheOfTheDefaultSizeWrapsAround() throws Exception {
        exchangeDistinctObjects(connect(), 1100);
    }

    /** The prefix is left out only if both sides offer that, so this must work whichever is settled. */
    @ParameterizedTest(name = "tight {0}")
    @ValueSource(booleans = {true, false})
    void clientMayAskForNoSizePrefix(boolean tight) throws Exception {
        exchangeWithDefaultClient(connect(
                "wireFormat.sizePrefixDisabled=true", "wireFormat.tightEncodingEnabled=" + tight, NO_REDELIVERY_DELAY));
    }

    @ParameterizedTest(name = "stack traces {0}")
    @ValueSource(booleans = {true, false})
    void errorsKeepTheirClassWithAndWithoutStackTraces(boolean traces) throws Exception {
        Session session = session(clientId(uniqueName()), "wireFormat.stackTraceEnabled=" + traces);
        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe("never subscribed"));
    }

    @Test
    void brokerIntroducesItselfUnasked() throws Exception {
        RawOpenWire client = closeAfterTest(new RawOpenWire(broker));
        client.handshake(0);
        assertFalse(client.read(BrokerInfo.class).getBrokerId().getValue().isEmpty());
    }

    /** Each reply-to takes a cache slot in each direction. The second pass meets slots that were overwritten. */
    private void exchangeDistinctObjects(Connection connection, int distinct) throws JMSException {
        Session session = session(connection);
        Queue queue = queue();
        MessageConsumer consumer = session.createConsumer(queue);
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryMode(NON_PERSISTENT);
        for (int i = 0; i < 2 * distinct; i++) {
            Message message = session.createMessage();
            message.setJMSReplyTo(new ActiveMQQueue("reply." + i % distinct));
            producer.send(message);
        }
        for (int i = 0; i < 2 * distinct; i++) {
            Message message = receive(consumer);
            assertEquals(new ActiveMQQueue("reply." + i % distinct), message.getJMSReplyTo());
            assertEquals(queue, message.getJMSDestination());
        }
    }

    /** Messages cross between this connection's format and the default one, in transactions. */
    private void exchangeWithDefaultClient(Connection connection) throws JMSException {
        Queue inbound = queue();
        Queue outbound = queue();
        String text = "é\0€😀".repeat(10_000);
        Session session = session(connection, SESSION_TRANSACTED);
        send(inbound, text);
        MessageConsumer consumer = session.createConsumer(inbound);
        expect(consumer, text);
        session.rollback();
        Message message = receive(consumer);
        assertTrue(message.getJMSRedelivered());
        session.createProducer(outbound).send(message);
        session.commit();
        finish(session);
        assertHolds(outbound, text);
        assertHolds(inbound);
    }
}
