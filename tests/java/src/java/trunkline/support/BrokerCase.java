package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.TestInstance;

/** The base of every test class: a running broker, fresh names, and connections that close after each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class BrokerCase {
    protected static final String NO_REDELIVERY_DELAY =
            "jms.redeliveryPolicy.initialRedeliveryDelay=0&jms.redeliveryPolicy.redeliveryDelay=0";
    protected static final String NO_CLIENT_REDELIVERY = "jms.redeliveryPolicy.maximumRedeliveries=0";

    private static final String MARKER = "end marker";
    private static final AtomicInteger LAST_NAME = new AtomicInteger();

    protected Broker broker;

    private final Deque<ActiveMQConnection> connections = new ConcurrentLinkedDeque<>();
    private final Deque<AutoCloseable> resources = new ConcurrentLinkedDeque<>();
    private ActiveMQConnection sender;

    protected Broker runningBroker() throws Exception {
        return Broker.shared();
    }

    @BeforeEach
    final void findBroker(TestInfo test) throws Exception {
        StockClient.skipUnlessMeantFor(test);
        broker = runningBroker();
    }

    @AfterEach
    final void closeClients() throws Exception {
        sender = null;
        for (Connection connection; (connection = connections.poll()) != null; ) {
            try {
                connection.close();
            } catch (JMSException alreadyBroken) {
                // Many tests cut their connections, or stop the broker under them.
            }
        }
        for (AutoCloseable resource; (resource = resources.poll()) != null; ) {
            resource.close();
        }
        if (broker != null) {
            broker.assertHealthy();
        }
    }

    protected final <T extends AutoCloseable> T closeAfterTest(T resource) {
        resources.push(resource);
        return resource;
    }

    protected final String uniqueName() {
        return getClass().getSimpleName() + "." + LAST_NAME.incrementAndGet();
    }

    protected final ActiveMQQueue queue() {
        return new ActiveMQQueue(uniqueName());
    }

    protected final ActiveMQTopic topic() {
        return new ActiveMQTopic(uniqueName());
    }

    /** A fresh name under a prefix, such as one that a policy matches. */
    protected final ActiveMQQueue queue(String prefix) {
        return new ActiveMQQueue(prefix + "." + uniqueName());
    }

    protected final ActiveMQTopic topic(String prefix) {
        return new ActiveMQTopic(prefix + "." + uniqueName());
    }

    /** The same destination, with options for its consumer such as {@code consumer.exclusive=true}. */
    protected static ActiveMQDestination with(ActiveMQDestination destination, String options) {
        return StockClient.with(destination, options);
    }

    protected static String prefetch(int messages) {
        return "jms.prefetchPolicy.all=" + messages;
    }

    protected static String clientId(String id) {
        return "jms.clientID=" + id;
    }

    /** A connection that is not yet started. Options are the client's URL parameters. */
    protected final ActiveMQConnection open(String url, String... options) throws JMSException {
        return open(StockClient.factory(url, options));
    }

    /** An XA session on a started connection of its own. */
    protected final XASession xaSession(String... options) throws JMSException {
        return xaSessionAt(broker.url(), options);
    }

    protected final XASession xaSessionAt(String url, String... options) throws JMSException {
        ActiveMQConnection connection = StockClient.xaConnection(url, options);
        connections.push(connection);
        connection.start();
        return ((XAConnection) connection).createXASession();
    }

    protected static ActiveMQConnection connectionOf(Session session) {
        return StockClient.connectionOf(session);
    }

    protected final ActiveMQConnection connect(String... options) throws JMSException {
        ActiveMQConnection connection = open(broker.url(), options);
        connection.start();
        return connection;
    }

    protected static Session session(Connection connection, int mode) throws JMSException {
        return connection.createSession(mode == Session.SESSION_TRANSACTED, mode);
    }

    protected static Session session(Connection connection) throws JMSException {
        return session(connection, Session.AUTO_ACKNOWLEDGE);
    }

    /** A session on a connection of its own. */
    protected final Session session(int mode, String... options) throws JMSException {
        return session(connect(options), mode);
    }

    protected final Session session(String... options) throws JMSException {
        return session(connect(options));
    }

    /** An auto-acknowledging consumer on a connection of its own. */
    protected final MessageConsumer consumer(Destination from, String... options) throws JMSException {
        Session session = session(options);
        return ready(session, session.createConsumer(from));
    }

    /** Waits until the broker has the consumer's credit, which Core sends without waiting. */
    protected final MessageConsumer ready(Session session, MessageConsumer consumer) throws JMSException {
        if (!isClassicClient()) {
            flush(connectionOf(session));
        }
        return consumer;
    }

    /** Sends persistent messages from another connection, and returns once the broker has confirmed them. */
    protected final void send(Destination to, List<String> texts) throws JMSException {
        Session session = senderSession();
        Messages.produce(session, to, DeliveryMode.PERSISTENT, texts);
        session.close();
    }

    protected final void send(Destination to, String... texts) throws JMSException {
        send(to, List.of(texts));
    }

    /** Sends one persistent message with properties, and returns it as it was sent. */
    protected final Message send(Destination to, String text, Map<String, ?> properties) throws JMSException {
        Session session = senderSession();
        Message message = Messages.message(session, text, properties);
        session.createProducer(to).send(message);
        session.close();
        return message;
    }

    /** Takes all that is left for a consumer. A marker of the lowest priority shows the end without a wait. */
    protected final List<String> remaining(MessageConsumer consumer, Destination from) throws JMSException {
        Session session = senderSession();
        session.createProducer(from).send(session.createTextMessage(MARKER), DeliveryMode.PERSISTENT, 0, 0);
        session.close();
        List<String> texts = new ArrayList<>();
        for (String text; !MARKER.equals(text = Messages.text(Messages.receive(consumer))); ) {
            texts.add(text);
        }
        return texts;
    }

    protected final void assertNothingLeft(MessageConsumer consumer, Destination from) throws JMSException {
        assertEquals(List.of(), remaining(consumer, from));
    }

    /** Empties a queue that has no other consumer. */
    protected final List<String> drain(Destination queue) throws JMSException {
        Connection connection = connect();
        List<String> texts = remaining(session(connection).createConsumer(queue), queue);
        connection.close();
        return texts;
    }

    /** Requires a queue to hold exactly these messages, and empties it. */
    protected final void assertHolds(Destination queue, String... texts) throws JMSException {
        assertEquals(List.of(texts), drain(queue));
    }

    /** Passes a message through a new queue, both ways on the session's connection. */
    protected final Message roundTrip(Session session, Message message) throws JMSException {
        Destination queue = queue();
        session.createProducer(queue).send(message);
        return Messages.receive(session.createConsumer(queue));
    }

    /** Returns once the broker has handled all that the connection sent without waiting, acknowledgements included. */
    protected final void flush(Connection connection) throws JMSException {
        Session session = session(connection);
        session.createConsumer(topic());
        session.close();
    }

    /** Closes a session and waits until the broker has taken its messages back, which the client does not. */
    protected final void finish(Session session) throws JMSException {
        session.close();
        flush(connectionOf(session));
    }

    /** Rejects the next message of a queue as poison, and returns it. */
    protected final Message reject(Destination queue) throws JMSException {
        Session session = session(Session.SESSION_TRANSACTED, NO_CLIENT_REDELIVERY);
        Message message = Messages.receive(session.createConsumer(queue));
        session.rollback();
        finish(session);
        return message;
    }

    /** Closes the socket under a connection, so that the broker gets no goodbye. */
    protected static void cut(ActiveMQConnection connection) throws IOException {
        StockClient.cut(connection);
    }

    protected static boolean isClassicClient() {
        return StockClient.IS_CLASSIC;
    }

    /** Whether a connection knows that a temporary destination has gone. */
    protected static boolean isDeleted(ActiveMQConnection connection, Destination temporary) throws Exception {
        return StockClient.isDeleted(connection, (ActiveMQDestination) temporary);
    }

    /** How many messages the client holds for a consumer. */
    protected static int bufferedCount(MessageConsumer consumer) {
        return StockClient.bufferedCount(consumer);
    }

    protected final void forgetSender() {
        sender = null;
    }

    private ActiveMQConnection open(ConnectionFactory factory) throws JMSException {
        ActiveMQConnection connection = (ActiveMQConnection) factory.createConnection();
        connections.push(connection);
        return connection;
    }

    private Session senderSession() throws JMSException {
        if (sender == null) {
            sender = connect();
        }
        return session(sender);
    }
}
