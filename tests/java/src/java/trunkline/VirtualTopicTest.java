package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.texts;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Topics that feed a queue for each group of consumers. */
class VirtualTopicTest extends DedicatedBrokerCase {
    private ActiveMQTopic topic;

    @BeforeEach
    void chooseTopic() {
        topic = topic("VirtualTopic");
    }

    @Test
    void everyGroupAndEveryPlainSubscriberGetsACopy() throws Exception {
        List<MessageConsumer> consumers = List.of(consumer(group("A")), consumer(group("B")), consumer(topic));
        send(topic, numbers(0, 10));
        for (MessageConsumer consumer : consumers) {
            expect(consumer, numbers(0, 10));
        }
    }

    @Test
    void copyNamesItsQueueAndRemembersTheTopic() throws Exception {
        MessageConsumer consumer = consumer(group("A"));
        send(topic, "copy");
        ActiveMQMessage copy = (ActiveMQMessage) receive(consumer);
        assertEquals(group("A"), copy.getJMSDestination());
        assertEquals(topic, copy.getOriginalDestination());
    }

    @Test
    void membersOfAGroupShareItsMessages() throws Exception {
        MessageConsumer one = consumer(group("A"));
        MessageConsumer other = consumer(group("A"));
        send(topic, numbers(0, 4));
        Set<String> seen = new HashSet<>(texts(receive(one, 2)));
        seen.addAll(texts(receive(other, 2)));
        assertEquals(Set.copyOf(numbers(0, 4)), seen);
    }

    @Test
    void queueCollectsFromItsCreationOnWithOrWithoutAConsumer() throws Exception {
        send(topic, "too early");
        assertHolds(group("A"));
        send(topic, "collected");
        send(topic("VirtualTopic"), "another topic's");
        assertHolds(group("A"), "collected");
    }

    @Test
    void transactionCoversEveryGroup() throws Exception {
        assertHolds(group("A"));
        assertHolds(group("B"));
        Session session = session(SESSION_TRANSACTED);
        produce(session, topic, "rolled back");
        session.rollback();
        produce(session, topic, "committed");
        assertHolds(group("A"));
        session.commit();
        assertHolds(group("A"), "committed");
        assertHolds(group("B"), "committed");
    }

    @Test
    void groupsKeepTheirPlaceAndGoOnCollectingAfterACrash() throws Exception {
        assertHolds(group("behind"));
        Session session = session(SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(group("caughtUp"));
        send(topic, "before");
        expect(consumer, "before");
        session.commit();

        restart(Stop.SIGKILL);
        send(topic, "after");
        assertHolds(group("behind"), "before", "after");
        assertHolds(group("caughtUp"), "after");
    }

    private Queue group(String name) {
        return new ActiveMQQueue("Consumer." + name + "." + topic.getPhysicalName());
    }
}
