package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** Poison and expired messages. The dead letter queue is shared, so each test selects its own by JMSType. */
class DeadLetterTest extends BrokerCase {
    private static final Queue DEAD_LETTERS = new ActiveMQQueue("ActiveMQ.DLQ");
    private static final long AN_HOUR_MS = 3_600_000;
    private static final long SHORT_LIFE_MS = 300;
    private static final int DEFAULT_DELIVERIES = 7;

    @Test
    void poisonMessageGoesToTheDeadLetterQueueWithItsHistory() throws Exception {
        ActiveMQQueue queue = queue();
        Message sent = sendTagged(queue, "poison", PERSISTENT, AN_HOUR_MS);
        send(queue, "healthy");
        Session session = session(SESSION_TRANSACTED, NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queue);
        for (int count = 1; count <= DEFAULT_DELIVERIES; count++) {
            expectDeliveries(consumer, "poison#" + count);
            session.rollback();
        }
        expectDeliveries(consumer, "healthy#1");
        session.commit();
        finish(session);

        assertDeadLetter(sent, queue, "RedeliveryPolicy");
        assertHolds(queue);
    }

    @Test
    void brokerSetsNoLimitOfItsOwn() throws Exception {
        Queue queue = queue();
        send(queue, "stubborn");
        Connection connection = connect("jms.redeliveryPolicy.maximumRedeliveries=-1");
        for (int count = 1; count <= 2 * DEFAULT_DELIVERIES; count++) {
            Session session = session(connection, CLIENT_ACKNOWLEDGE);
            expectDeliveries(session.createConsumer(queue), "stubborn#" + count);
            finish(session);
        }
    }

    @ParameterizedTest(name = "durable subscription {0}")
    @ValueSource(booleans = {false, true})
    void nonPersistentPoisonIsDropped(boolean durable) throws Exception {
        ActiveMQDestination destination = durable ? topic() : queue();
        Session session =
                session(SESSION_TRANSACTED, clientId(uniqueName()), "jms.redeliveryPolicy.maximumRedeliveries=0");
        MessageConsumer consumer = durable
                ? session.createDurableSubscriber((Topic) destination, "poisoned")
                : session.createConsumer(destination);
        sendTagged(destination, "dropped", NON_PERSISTENT, 0);
        expect(consumer, "dropped");
        session.rollback();
        Message kept = sendTagged(destination, "kept", PERSISTENT, AN_HOUR_MS);
        expect(consumer, "kept");
        session.rollback();
        assertDeadLetter(kept, destination, "RedeliveryPolicy");
    }

    @Test
    void brokerExpiresWaitingMessagesAndKeepsThePersistentOnes() throws Exception {
        ActiveMQQueue queue = queue();
        sendTagged(queue, "dropped", NON_PERSISTENT, SHORT_LIFE_MS);
        Message kept = sendTagged(queue, "kept", PERSISTENT, SHORT_LIFE_MS);
        sendTagged(queue, "alive", PERSISTENT, AN_HOUR_MS);
        awaitExpiry(kept);

        // This client would hand over an expired message, so only the broker can have withheld them.
        MessageConsumer consumer = consumer(queue, "jms.consumerExpiryCheckEnabled=false");
        assertEquals(List.of("alive"), remaining(consumer, queue));
        assertDeadLetter(kept, queue, "expire");
    }

    @Test
    void messageThatExpiresInThePrefetchBufferIsADeadLetter() throws Exception {
        ActiveMQQueue queue = queue();
        MessageConsumer consumer = consumer(queue, prefetch(1));
        Message sent = sendTagged(queue, "stale", PERSISTENT, SHORT_LIFE_MS);
        awaitExpiry(sent);
        assertNothingLeft(consumer, queue);
        assertDeadLetter(sent, queue, "expire");
    }

    @Test
    void durableSubscriberIsSparedWhatExpiredWhileItWasAway() throws Exception {
        ActiveMQTopic topic = topic();
        Connection connection = connect(clientId(uniqueName()), "jms.consumerExpiryCheckEnabled=false");
        Session session = session(connection);
        session.createDurableSubscriber(topic, "away").close();
        flush(connection);
        awaitExpiry(sendTagged(topic, "stale", PERSISTENT, SHORT_LIFE_MS));
        assertNothingLeft(session.createDurableSubscriber(topic, "away"), topic);
    }

    private Message sendTagged(ActiveMQDestination to, String text, int deliveryMode, long lifeMs) throws JMSException {
        Session session = session("jms.alwaysSyncSend=true");
        Message message = session.createTextMessage(text);
        message.setJMSType(to.getPhysicalName());
        message.setIntProperty("own", 42);
        session.createProducer(to).send(message, deliveryMode, Message.DEFAULT_PRIORITY, lifeMs);
        return message;
    }

    private static void awaitExpiry(Message message) throws Exception {
        Await.until("the message expires", () -> System.currentTimeMillis() > message.getJMSExpiration());
    }

    /** Requires this to be the first dead letter from its destination. */
    private void assertDeadLetter(Message sent, ActiveMQDestination origin, String cause) throws JMSException {
        Message dead = receive(session().createConsumer(DEAD_LETTERS, "JMSType = '" + origin.getPhysicalName() + "'"));
        assertEquals(text(sent), text(dead));
        assertEquals(sent.getJMSMessageID(), dead.getJMSMessageID());
        assertEquals(42, dead.getObjectProperty("own"));
        assertEquals(DEAD_LETTERS, dead.getJMSDestination());
        assertEquals(origin, ((ActiveMQMessage) dead).getOriginalDestination());
        assertEquals(0, dead.getJMSExpiration());
        assertEquals(sent.getJMSExpiration(), dead.getObjectProperty("originalExpiration"));
        String given = dead.getStringProperty("dlqDeliveryFailureCause");
        assertTrue(given != null && given.toLowerCase().contains(cause.toLowerCase()), "the cause is " + given);
    }
}
