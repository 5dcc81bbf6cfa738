package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.XASession;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTempQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.DestinationInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;
import trunkline.support.Messages;

/** Logins, and each right granted and refused, with the stock client. No user has a right on advisories. */
class SecurityTest extends ExtensionCase {
    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                [security]
                user = [
                  { name = "boss", password = "boss-secret", groups = "admins" },
                  { name = "reader", password = "reader-secret" },
                  { name = "writer", password = "writer-secret" },
                  { name = "maker", password = "maker-secret" },
                ]
                [[security.rule]]
                match = ["queue://shared.>", "topic://shared.>"]
                read = ["user:reader", "admins"]
                write = ["user:writer", "admins"]
                admin = ["user:maker", "admins"]
                [[security.rule]]
                match = ["queue://open.>", "topic://open.>"]
                read = "*"
                write = "*"
                admin = "*"
                """);
    }

    @ParameterizedTest
    @ValueSource(strings = {"%s", "failover:(%s)"})
    void badLoginIsRefused(String url) throws Exception {
        String wrong = "jms.userName=boss&jms.password=wrong", none = "jms.userName=";
        for (String login : List.of(login("stranger"), wrong, none)) {
            assertRefused(() -> open(url.formatted(broker.url()), login).start());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue", "topic"})
    void readingAndWritingGoByRight(String kind) throws Exception {
        ActiveMQDestination shared = shared(kind);
        Session boss = as("boss"), reader = as("reader"), writer = as("writer"), maker = as("maker");
        boss.createProducer(shared);
        MessageConsumer consumer = reader.createConsumer(shared);
        for (Session session : List.of(writer, maker)) {
            assertRefused(() -> session.createConsumer(shared));
        }
        for (Session session : List.of(reader, maker)) {
            assertRefused(() -> session.createProducer(shared));
            assertRefused(() -> session.createProducer(null).send(shared, session.createTextMessage("refused")));
        }
        Messages.produce(writer, shared, "allowed");
        Messages.expect(consumer, "allowed");
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue", "topic"})
    void creatingAndRemovingGoByRight(String kind) throws Exception {
        ActiveMQDestination shared = shared(kind);
        Session reader = as("reader"), writer = as("writer"), maker = as("maker");
        assertRefused(() -> reader.createConsumer(shared));
        assertRefused(() -> writer.createProducer(shared));
        assertRefused(() -> create(writer, shared));
        create(maker, shared);
        MessageProducer producer = writer.createProducer(shared);
        producer.send(writer.createTextMessage("allowed"));
        for (Session session : List.of(reader, writer)) {
            assertRefused(() -> connectionOf(session).destroyDestination(shared));
        }
        connectionOf(maker).destroyDestination(shared);
        assertRefused(() -> producer.send(writer.createTextMessage("would make it again")));
    }

    @Test
    void browsersCompositesWildcardsAndReplyToAreChecked() throws Exception {
        ActiveMQQueue shared = queue("shared"), open = queue("open");
        ActiveMQQueue both = new ActiveMQQueue(open.getQueueName() + "," + shared.getQueueName());
        Messages.produce(as("boss"), both, "boss's");
        Session maker = as("maker");
        assertRefused(() -> maker.createBrowser(shared).getEnumeration());
        assertRefused(() -> maker.createConsumer(both));
        assertRefused(() -> Messages.produce(maker, both, "in part"));
        assertRefused(() -> maker.createConsumer(new ActiveMQQueue(">")));
        Message request = maker.createTextMessage("request");
        request.setJMSReplyTo(shared);
        assertRefused(() -> maker.createProducer(open).send(request));
        assertEquals(List.of("boss's"), Messages.browse(maker, open, null));
    }

    @Test
    void refusedOneWaySendReachesTheListenerAndUndoesItsTransaction() throws Exception {
        Session session = session(Session.SESSION_TRANSACTED, login("reader"));
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        connectionOf(session).setExceptionListener(failures::add);
        MessageProducer producer = session.createProducer(null);
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        ActiveMQQueue open = queue("open");
        producer.send(open, session.createTextMessage("half"));
        producer.send(queue("shared"), session.createTextMessage("half"));
        assertInstanceOf(JMSSecurityException.class, Await.next(failures));
        assertThrows(JMSException.class, session::commit);
        assertEquals(List.of(), Messages.browse(as("boss"), open, null));
    }

    @Test
    void temporaryQueueIsAnsweredByAllAndReachedByNoPattern() throws Exception {
        Session asker = as("reader"), service = as("writer");
        ActiveMQTempQueue replies = (ActiveMQTempQueue) asker.createTemporaryQueue();
        assertThrows(InvalidDestinationException.class, () -> create(service, new ActiveMQTempQueue(">")));
        assertThrows(InvalidDestinationException.class, () -> connectionOf(service).destroyDestination(replies));
        Await.until("the service hears of the queue", () -> !connectionOf(service).isDeleted(replies));
        Messages.produce(service, replies, "reply");
        Messages.expect(asker.createConsumer(replies), "reply");
    }

    @Test
    void senderCannotClaimAnotherName() throws Exception {
        Session writer = as("writer");
        ActiveMQQueue open = queue("open");
        ActiveMQMessage byField = (ActiveMQMessage) writer.createMessage();
        byField.setUserID("boss");
        ActiveMQMessage byProperty = (ActiveMQMessage) writer.createMessage();
        byProperty.setProperty("JMSXUserID", "boss");
        writer.createProducer(open).send(byField);
        writer.createProducer(open).send(byProperty);
        for (Message message : Messages.receive(writer.createConsumer(open, "JMSXUserID = 'writer'"), 2)) {
            assertEquals("writer", message.getStringProperty("JMSXUserID"));
        }
    }

    @Test
    void subscriptionAndPreparedBranchStayTheirUsersAcrossACrash() throws Exception {
        ActiveMQTopic topic = topic("open");
        session(login("reader"), clientId("owned")).createDurableSubscriber(topic, "news");
        XASession own = xaSession(login("writer"));
        Branch branch = Branch.run(own, () -> Messages.produce(own, topic, "in doubt")).prepare();
        restart(Broker.Stop.SIGKILL);

        assertRefused(() -> connect(login("maker"), clientId("owned")));
        XASession other = xaSession(login("maker"));
        assertFalse(Branch.inDoubt(other).contains(branch.xid()));
        assertThrows(XAException.class, branch.through(other)::rollback);
        assertThrows(XAException.class, branch.through(other)::commit);
        // The client does not wait for the answer to a join.
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        connectionOf(other).setExceptionListener(failures::add);
        other.getXAResource().start(branch.xid(), XAResource.TMJOIN);
        assertTrue(Await.next(failures).getMessage().contains("not authorized"));
        assertTrue(Branch.inDoubt(xaSession(login("boss"))).contains(branch.xid()));
        branch.through(xaSession(login("writer"))).commit();
        Session subscriber = session(login("reader"), clientId("owned"));
        Messages.expect(subscriber.createDurableSubscriber(topic, "news"), "in doubt");
    }

    private static String login(String user) {
        return "jms.userName=" + user + "&jms.password=" + user + "-secret";
    }

    private Session as(String user) throws JMSException {
        return session(login(user));
    }

    private ActiveMQDestination shared(String kind) {
        return kind.equals("queue") ? queue("shared") : topic("shared");
    }

    private static void create(Session session, ActiveMQDestination destination) throws JMSException {
        ActiveMQConnection connection = connectionOf(session);
        connection.syncSendPacket(new DestinationInfo(
                connection.getConnectionInfo().getConnectionId(), DestinationInfo.ADD_OPERATION_TYPE, destination));
    }

    private static void assertRefused(Executable attempt) {
        assertThrows(JMSSecurityException.class, attempt);
    }
}
