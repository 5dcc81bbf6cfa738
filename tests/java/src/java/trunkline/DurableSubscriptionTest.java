package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;

import jakarta.jms.Connection;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.junit.jupiter.api.Test;
import trunkline.support.BrokerCase;

/** Subscriptions that outlive their connection. */
class DurableSubscriptionTest extends BrokerCase {
    private static final String NAME = "subscription";

    @Test
    void messagesWaitWhileTheSubscriberIsAway() throws Exception {
        Topic topic = topic();
        String client = subscribeAndLeave(topic, null);
        send(topic, numbers(0, 250));
        assertEquals(numbers(0, 250), collect(client, topic, null));
        assertEquals(List.of(), collect(client, topic, null));
    }

    @Test
    void selectorAppliesWhileTheSubscriberIsAway() throws Exception {
        Topic topic = topic();
        String client = subscribeAndLeave(topic, "JMSPriority < 5");
        Session session = session();
        MessageProducer producer = session.createProducer(topic);
        for (int priority : new int[] {9, 4, 5, 3}) {
            producer.send(session.createTextMessage("" + priority), PERSISTENT, priority, 0);
        }
        assertEquals(List.of("4", "3"), collect(client, topic, "JMSPriority < 5"));
    }

    @Test
    void changedSelectorReplacesTheSubscription() throws Exception {
        Topic topic = topic();
        String client = subscribeAndLeave(topic, "JMSPriority < 5");
        send(topic, "for the old selector");
        assertEquals(List.of(), collect(client, topic, "JMSPriority < 6"));
        send(topic, "for the new selector");
        assertEquals(List.of("for the new selector"), collect(client, topic, "JMSPriority < 6"));
    }

    @Test
    void changedTopicReplacesTheSubscription() throws Exception {
        Topic first = topic();
        Topic second = topic();
        String client = subscribeAndLeave(first, null);
        send(first, "before the change");
        assertEquals(List.of(), collect(client, second, null));
        send(first, "after the change");
        send(second, "followed");
        assertEquals(List.of("followed"), collect(client, second, null));
    }

    @Test
    void unsubscribeDiscardsTheBacklog() throws Exception {
        Topic topic = topic();
        String client = subscribeAndLeave(topic, null);
        send(topic, "before");
        Connection connection = connect(client);
        Session session = session(connection);
        session.unsubscribe(NAME);
        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe(NAME));
        connection.close();
        send(topic, "after");
        assertEquals(List.of(), collect(client, topic, null));
    }

    @Test
    void activeSubscriptionIsNeitherSharedNorRemoved() throws Exception {
        Topic topic = topic();
        Connection connection = connect(clientId(uniqueName()));
        MessageConsumer active = session(connection).createDurableSubscriber(topic, NAME);
        Session other = session(connection);
        assertThrows(JMSException.class, () -> other.createDurableSubscriber(topic, NAME));
        assertThrows(JMSException.class, () -> other.createDurableSubscriber(topic(), NAME));
        assertThrows(JMSException.class, () -> other.unsubscribe(NAME));
        send(topic, "undisturbed");
        expect(active, "undisturbed");
    }

    @Test
    void clientsWithTheSameSubscriptionNameAreIndependent() throws Exception {
        Topic topic = topic();
        String first = subscribeAndLeave(topic, null);
        send(topic, "a");
        String second = subscribeAndLeave(topic, null);
        send(topic, "b");
        assertEquals(List.of("b"), collect(second, topic, null));
        expect(session(first).createDurableSubscriber(topic, NAME), "a", "b");
    }

    @Test
    void unacknowledgedMessagesComeBackFlagged() throws Exception {
        Topic topic = topic();
        String client = subscribeAndLeave(topic, null);
        send(topic, "a", "b", "c");
        Connection connection = connect(client);
        MessageConsumer subscriber = session(connection, CLIENT_ACKNOWLEDGE).createDurableSubscriber(topic, NAME);
        receive(subscriber).acknowledge();
        expect(subscriber, "b");
        connection.close();
        expectDeliveries(session(client).createDurableSubscriber(topic, NAME), "b#2", "c#1");
    }

    @Test
    void noLocalSubscriptionSkipsItsOwnConnection() throws Exception {
        Topic topic = topic();
        Session session = session(clientId(uniqueName()));
        MessageConsumer subscriber = session.createDurableSubscriber(topic, NAME, null, true);
        produce(session, topic, PERSISTENT, List.of("local"));
        send(topic, "remote");
        expect(subscriber, "remote");
    }

    /** Returns the client id option under which the subscription was made. */
    private String subscribeAndLeave(Topic topic, String selector) throws JMSException {
        String client = clientId(uniqueName());
        Connection connection = connect(client);
        session(connection).createDurableSubscriber(topic, NAME, selector, false);
        connection.close();
        return client;
    }

    private List<String> collect(String client, Topic topic, String selector) throws JMSException {
        Connection connection = connect(client);
        List<String> texts =
                remaining(session(connection).createDurableSubscriber(topic, NAME, selector, false), topic);
        connection.close();
        return texts;
    }
}
