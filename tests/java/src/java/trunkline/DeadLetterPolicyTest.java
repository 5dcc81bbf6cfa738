package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Advisories;
import trunkline.support.Broker.Stop;
import trunkline.support.PolicyCase;

/** Where dead letters go, which are kept, and the broker's own attempts before it gives up. */
class DeadLetterPolicyTest extends PolicyCase {
    private static final Queue SHARED = new ActiveMQQueue("ActiveMQ.DLQ");

    @ParameterizedTest(name = "{0}")
    @CsvSource({"dead.own, ActiveMQ.DLQ.Queue.%s", "dead.prefixed, DLQ.%s", "dead.named, Rejects"})
    void policyNamesTheDeadLetterQueue(String policy, String name) throws Exception {
        ActiveMQQueue queue = queue(policy);
        send(queue, "poison");
        Message rejected = reject(queue);
        Message dead = receive(consumer(new ActiveMQQueue(name.formatted(queue.getPhysicalName()))));
        assertEquals(rejected.getJMSMessageID(), dead.getJMSMessageID());
        assertEquals(queue, ((ActiveMQMessage) dead).getOriginalDestination());
        assertTrue(dead.getStringProperty("dlqDeliveryFailureCause").contains("RedeliveryPolicy"));
        assertHolds(queue);
        assertHolds(SHARED);
    }

    @Test
    void topicHasADeadLetterQueueOfItsOwn() throws Exception {
        ActiveMQTopic topic = topic("dead.own");
        Session session = session(SESSION_TRANSACTED, clientId(uniqueName()), NO_CLIENT_REDELIVERY);
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "picky");
        send(topic, "poison");
        expect(subscriber, "poison");
        session.rollback();
        expect(consumer(new ActiveMQQueue("ActiveMQ.DLQ.Topic." + topic.getPhysicalName())), "poison");
    }

    @Test
    void policyCanDiscard() throws Exception {
        ActiveMQQueue queue = queue("dead.discard");
        send(queue, "poison");
        reject(queue);
        assertHolds(queue);
        assertHolds(SHARED);
        assertHolds(own(queue));
    }

    @Test
    void messageExpiresWithoutAConsumer() throws Exception {
        ActiveMQQueue queue = queue("dead.own");
        sendExpiring(queue);
        expect(consumer(own(queue)), "stale");
    }

    @Test
    void policyCanDropExpiredMessagesAndKeepNonPersistentOnes() throws Exception {
        ActiveMQQueue queue = queue("dead.inverted");
        Advisories expiries = new Advisories(session(), "Expired", queue);
        sendExpiring(queue);
        expiries.next();
        produce(session(), queue, NON_PERSISTENT, List.of("poison"));
        reject(queue);

        Message dead = receive(consumer(own(queue)));
        assertEquals("poison", text(dead));
        assertEquals(PERSISTENT, dead.getJMSDeliveryMode());
        assertEquals("NON_PERSISTENT", dead.getStringProperty("originalDeliveryMode"));
    }

    @Test
    void deadLetterSurvivesACrashInOnePlace() throws Exception {
        ActiveMQQueue queue = queue("dead.own");
        send(queue, "poison", "healthy");
        reject(queue);
        // A confirmed send comes after the rejection in the journal.
        send(queue, "later");
        restart(Stop.SIGKILL);
        assertHolds(queue, "healthy", "later");
        assertHolds(own(queue), "poison");
    }

    @Test
    void brokerRedeliversWithBackOffAndThenGivesUp() throws Exception {
        ActiveMQQueue queue = queue("retry");
        Session session = session(SESSION_TRANSACTED, NO_CLIENT_REDELIVERY);
        MessageConsumer consumer = session.createConsumer(queue);
        send(queue, "poison");
        expectDeliveries(consumer, "poison#1");
        int count = 1;
        for (long delayMs : new long[] {1000, 2000}) {
            long rejectedAt = System.currentTimeMillis();
            session.rollback();
            expectDeliveries(consumer, "poison#" + ++count);
            assertTrue(System.currentTimeMillis() - rejectedAt >= delayMs, "attempt " + count + " came early");
        }
        session.rollback();
        expect(consumer(own(queue)), "poison");
        assertNothingLeft(consumer, queue);
    }

    @Test
    void waitingRedeliveryHoldsUpNothingAndSurvivesACrash() throws Exception {
        ActiveMQQueue queue = queue("retry");
        send(queue, "poison", "healthy");
        Session session = session(SESSION_TRANSACTED, NO_CLIENT_REDELIVERY);
        MessageConsumer consumer = session.createConsumer(queue);
        expect(consumer, "poison");
        session.rollback();
        expect(consumer, "healthy");
        session.commit();

        restart(Stop.SIGKILL);
        MessageConsumer later = consumer(queue);
        Message again = receive(later);
        assertEquals("poison", text(again));
        assertTrue(again.getJMSRedelivered());
        assertNothingLeft(later, queue);
        assertHolds(own(queue));
    }

    private void sendExpiring(Queue queue) throws JMSException {
        Session session = session();
        session.createProducer(queue).send(session.createTextMessage("stale"), PERSISTENT, 4, 500);
    }

    private static Queue own(ActiveMQQueue queue) {
        return new ActiveMQQueue("ActiveMQ.DLQ.Queue." + queue.getPhysicalName());
    }
}
