package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectInAnyOrder;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Destination;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Destinations that are lists of others. */
class CompositeTest extends DedicatedBrokerCase {
    private ActiveMQQueue first;
    private ActiveMQQueue second;
    private ActiveMQTopic topic;
    private Queue all;

    @BeforeEach
    void chooseNames() {
        first = queue();
        second = queue();
        topic = topic();
        all = new ActiveMQQueue(first.getPhysicalName() + "," + second.getPhysicalName() + "," + topic);
    }

    @Test
    void sendReachesEveryMemberUnderItsOwnName() throws Exception {
        MessageConsumer subscriber = consumer(topic);
        Message sent = send(all, "copy", Map.of("own", 1));
        for (Destination member : List.of(first, second, topic)) {
            Message copy = receive(member == topic ? subscriber : consumer(member));
            assertEquals("copy", text(copy));
            assertEquals(1, copy.getObjectProperty("own"));
            assertEquals(sent.getJMSMessageID(), copy.getJMSMessageID());
            assertEquals(member, copy.getJMSDestination());
        }
    }

    @Test
    void plainNamesInATopicAreTopics() throws Exception {
        MessageConsumer subscriber = consumer(topic);
        send(new ActiveMQTopic(topic.getPhysicalName() + "," + first), "copy");
        expect(subscriber, "copy");
        assertHolds(first, "copy");
    }

    @Test
    void consumerTakesFromEveryMember() throws Exception {
        send(first, "waiting");
        Session session = session();
        MessageConsumer consumer =
                session.createConsumer(new ActiveMQQueue(first.getPhysicalName() + "," + second.getPhysicalName()));
        send(second, "later");
        expectInAnyOrder(consumer, "waiting", "later");
        finish(session);
        assertHolds(first);
        assertHolds(second);
    }

    @Test
    void subscriberHearsEveryMember() throws Exception {
        ActiveMQTopic other = topic();
        MessageConsumer subscriber = consumer(new ActiveMQTopic(topic.getPhysicalName() + "," + other));
        send(topic, "one");
        send(other, "two");
        assertEquals(List.of("one", "two"), remaining(subscriber, other));
    }

    @Test
    void transactionCoversEveryCopy() throws Exception {
        MessageConsumer subscriber = consumer(topic);
        Session session = session(SESSION_TRANSACTED);
        produce(session, all, "rolled back");
        session.rollback();
        produce(session, all, "committed");
        assertHolds(first);
        session.commit();
        assertHolds(first, "committed");
        assertHolds(second, "committed");
        assertEquals(List.of("committed"), remaining(subscriber, topic));
    }

    @Test
    void copiesAreAcknowledgedApartAcrossACrash() throws Exception {
        send(all, "one", "two");
        Session session = session(SESSION_TRANSACTED);
        expect(session.createConsumer(first), "one");
        produce(session, all, "three");
        session.commit();
        produce(session, all, "uncommitted");
        flush(connectionOf(session));

        restart(Stop.SIGKILL);
        assertHolds(first, "two", "three");
        assertHolds(second, "one", "two", "three");
    }
}
