package trunkline;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.Topic;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import javax.transaction.xa.XAException;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.transport.reliable.ReliableTransport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.Broker;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Difference;
import trunkline.support.Messages;

/** OpenWire over HTTP and over UDP. The other end of most exchanges is a client over TCP. */
class TunnelTest extends DedicatedBrokerCase {
    private static final String GENERATION = Session.class.getName().split("\\.")[0];

    @Override
    protected Broker newBroker() throws Exception {
        return Broker.withConnectors("http://HOST:8080?exceptionClasses=" + GENERATION, "udp://HOST:" + udpPort());
    }

    /** ActiveMQ binds it on every address, so each generation's broker has its own. */
    private static int udpPort() {
        return 61600 + GENERATION.length();
    }

    private String url(String scheme) {
        return scheme + "://" + broker.address() + ":" + (scheme.equals("udp") ? udpPort() : 8080);
    }

    private ActiveMQConnection over(String scheme, String... options) throws Exception {
        ActiveMQConnection connection = open(url(scheme), options);
        bePatient(connection);
        connection.start();
        return connection;
    }

    /** Over UDP the client gives a call up after 2 s, which no URL changes and a busy machine can outlast. */
    @SuppressWarnings("deprecation")
    static void bePatient(ActiveMQConnection connection) {
        ReliableTransport udp = connection.getTransport().narrow(ReliableTransport.class);
        if (udp != null) {
            udp.setRequestTimeout(Await.PATIENCE_MS);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void headersAndPropertiesCrossBothWays(String scheme) throws Exception {
        String awkward = "<a> &amp; \0 \r\n\t \u0085 é 😀 ]]> ";
        Map<String, ?> properties = Map.of("text", "<é&>", "long", Long.MIN_VALUE, "flag", true, "half", 0.5);
        Session tunnelled = session(over(scheme));
        Session direct = session();
        for (List<Session> ends : List.of(List.of(tunnelled, direct), List.of(direct, tunnelled))) {
            Queue queue = queue();
            Message sent = Messages.message(ends.get(0), awkward, properties);
            sent.setJMSCorrelationID(awkward);
            sent.setJMSType("type");
            sent.setJMSReplyTo(queue);
            ends.get(0).createProducer(queue).send(sent, DeliveryMode.PERSISTENT, 7, 600_000);
            Message received = Messages.receive(ends.get(1).createConsumer(queue, "flag AND JMSPriority = 7"));
            assertEquals(List.of(awkward, awkward), List.of(Messages.text(received), received.getJMSCorrelationID()));
            assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
            assertEquals(sent.getJMSExpiration(), received.getJMSExpiration());
            assertEquals(List.of("type", queue), List.of(received.getJMSType(), received.getJMSReplyTo()));
            for (String name : properties.keySet()) {
                assertEquals(properties.get(name), received.getObjectProperty(name));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void everyKindOfBodyArrives(String scheme) throws Exception {
        Session session = session(over(scheme));
        MapMessage map = session.createMapMessage();
        map.setInt("n", 1);
        assertEquals(1, ((MapMessage) roundTrip(session, map)).getInt("n"));
        StreamMessage stream = session.createStreamMessage();
        stream.writeDouble(2.5);
        assertEquals(2.5, ((StreamMessage) roundTrip(session, stream)).readDouble());
        assertEquals("o", ((ObjectMessage) roundTrip(session, session.createObjectMessage("o"))).getObject());
        assertNull(Messages.text(roundTrip(session, session.createTextMessage())));
        assertEquals(4, roundTrip(session, session.createMessage()).getJMSPriority());
        assertBytesArrive(session, 10_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "useCompression=true", "jms.useCompression=true"})
    void largeBodyArrivesOverHttp(String option) throws Exception {
        assertBytesArrive(session(option.isEmpty() ? over("http") : over("http", option)), 300_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void transactionsAndRedeliveryHold(String scheme) throws Exception {
        Queue queue = queue();
        Session session = session(over(scheme, NO_REDELIVERY_DELAY), Session.SESSION_TRANSACTED);
        Messages.produce(session, queue, "dropped");
        session.rollback();
        Messages.produce(session, queue, "kept");
        session.commit();
        assertEquals(List.of("kept"), Messages.browse(session, queue, null));
        MessageConsumer consumer = session.createConsumer(queue);
        Messages.expectDeliveries(consumer, "kept#1");
        session.rollback();
        Messages.expectDeliveries(consumer, "kept#2");
        session.commit();
        finish(session);
        assertHolds(queue);
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void poisonGoesToTheDeadLetterQueueWithItsCause(String scheme) throws Exception {
        Queue queue = queue();
        String id = send(queue, "poison", Map.of()).getJMSMessageID();
        Session session = session(over(scheme, NO_CLIENT_REDELIVERY), Session.SESSION_TRANSACTED);
        Messages.receive(session.createConsumer(queue));
        session.rollback();
        Queue deadLetters = new ActiveMQQueue("ActiveMQ.DLQ");
        Message dead = Messages.receive(session().createConsumer(deadLetters, "JMSMessageID = '" + id + "'"));
        assertTrue(dead.getStringProperty("dlqDeliveryFailureCause").contains("edelivery"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void replyReachesATemporaryQueueOfAnotherConnection(String scheme) throws Exception {
        Session asker = session(over(scheme, prefetch(0)));
        Destination replies = asker.createTemporaryQueue();
        Queue queue = queue();
        Message request = asker.createTextMessage("ask");
        request.setJMSReplyTo(replies);
        asker.createProducer(queue).send(request);
        Session answerer = session(over(scheme));
        Messages.produce(answerer, Messages.receive(answerer.createConsumer(queue)).getJMSReplyTo(), "answer");
        Messages.expect(asker.createConsumer(replies), "answer");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void durableSubscriptionOutlivesItsConnection(String scheme) throws Exception {
        Topic topic = topic();
        ActiveMQConnection first = over(scheme, clientId(scheme));
        session(first).createDurableSubscriber(topic, "kept");
        first.close();
        send(topic, "missed");
        Session session = session(over(scheme, clientId(scheme)));
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "kept");
        Messages.expect(subscriber, "missed");
        subscriber.close();
        session.unsubscribe("kept");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void branchIsRecoveredAndCommitted(String scheme) throws Exception {
        assumeTrue(scheme.equals("udp") || Difference.XA_RECOVERS_OVER_HTTP.applies());
        XAConnection connection = new ActiveMQXAConnectionFactory(url(scheme)).createXAConnection();
        closeAfterTest((AutoCloseable) connection::close);
        bePatient((ActiveMQConnection) connection);
        XASession session = connection.createXASession();
        Queue queue = queue();
        Branch branch = Branch.run(session, () -> Messages.produce(session, queue, "xa")).prepare();
        assertTrue(Branch.inDoubt(session).contains(branch.xid()));
        branch.commit();
        assertHolds(queue, "xa");
        assertEquals(XAException.XAER_NOTA, assertThrows(XAException.class, branch::commit).errorCode);
    }

    @ParameterizedTest
    @ValueSource(strings = {"http", "udp"})
    void refusalKeepsItsClassAndTheConnection(String scheme) throws Exception {
        assumeTrue(scheme.equals("udp") || GENERATION.equals("javax")
                || Difference.HTTP_SERVES_BOTH_GENERATIONS.applies());
        over(scheme, clientId("taken" + scheme));
        Exception refusal = assertThrows(Exception.class, () -> over(scheme, clientId("taken" + scheme)));
        assertInstanceOf(jakarta.jms.InvalidClientIDException.class, refusal);
        Session session = session(over(scheme));
        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue(), "a ="));
        assertEquals("on", Messages.text(roundTrip(session, session.createTextMessage("on"))));
    }

    @Test
    void backlogDoesNotFloodAClientOverUdp() throws Exception {
        assumeTrue(Difference.UDP_IS_PACED_AND_REPAIRED.applies());
        Queue queue = queue();
        List<String> texts = Messages.numbers(0, 300).stream().map(number -> number.repeat(2000)).toList();
        Messages.produce(session(), queue, DeliveryMode.NON_PERSISTENT, texts);
        Messages.expect(session(over("udp")).createConsumer(queue), texts);
    }

    @Test
    void threadsShareAConnectionOverUdp() throws Exception {
        assumeTrue(Difference.UDP_IS_PACED_AND_REPAIRED.applies());
        ActiveMQConnection connection = over("udp");
        List<Future<Object>> threads = new ArrayList<>();
        for (int thread = 0; thread < 3; thread++) {
            Session session = session(connection);
            threads.add(Await.inBackground(() -> {
                for (int round = 0; round < 10; round++) {
                    assertBytesArrive(session, 9000);
                }
                return session;
            }));
        }
        for (Future<Object> thread : threads) {
            Await.result(thread);
        }
    }

    private void assertBytesArrive(Session session, int length) throws Exception {
        BytesMessage sent = session.createBytesMessage();
        sent.writeBytes(Messages.noise(length));
        byte[] body = new byte[length];
        assertEquals(length, ((BytesMessage) roundTrip(session, sent)).readBytes(body));
        assertArrayEquals(Messages.noise(length), body);
    }
}
