package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;

import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.advisory.DestinationSource;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.DestinationInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Advisories;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.PolicyCase;

/** Destroying destinations, and the removal of idle ones and of abandoned subscriptions. */
class DestinationRemovalTest extends PolicyCase {
    private static final long TIMEOUT_MS = 1000;

    @Test
    void destroyedQueueLosesItsMessagesForGoodAndItsNameCanBeReused() throws Exception {
        ActiveMQQueue queue = queue();
        send(queue, "destroyed");
        connect().destroyDestination(queue);
        send(queue, "new");
        assertEquals(List.of("new"), browse(session(), queue, null));
        restart(Stop.SIGKILL);
        assertHolds(queue, "new");
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void destinationWithAConsumerCannotBeDestroyed(boolean onTopic) throws Exception {
        ActiveMQDestination destination = onTopic ? topic() : queue();
        MessageConsumer consumer = consumer(destination);
        send(destination, "kept");
        ActiveMQConnection connection = connect();
        assertThrows(JMSException.class, () -> connection.destroyDestination(destination));
        assertEquals(List.of("kept"), remaining(consumer, destination));
    }

    @Test
    void topicCannotBeDestroyedUntilItsOfflineSubscriptionIsGone() throws Exception {
        ActiveMQTopic topic = topic();
        Session session = session(clientId(uniqueName()));
        session.createDurableSubscriber(topic, "offline").close();
        assertThrows(JMSException.class, () -> connectionOf(session).destroyDestination(topic));
        session.unsubscribe("offline");
        connectionOf(session).destroyDestination(topic);
    }

    @Test
    void destroyedVirtualTopicQueueCollectsNoMore() throws Exception {
        ActiveMQTopic topic = topic("events");
        ActiveMQQueue queue = new ActiveMQQueue("Worker.A." + topic.getPhysicalName());
        assertHolds(queue);
        connect().destroyDestination(queue);
        send(topic, "unheard");
        assertHolds(queue);
    }

    @Test
    void idleQueueIsRemovedButNotOneWithAMessageAConsumerOrAProducer() throws Exception {
        ActiveMQQueue holding = queue("idle");
        send(holding, "kept");
        ActiveMQQueue consumed = queue("idle");
        consumer(consumed);
        ActiveMQQueue produced = queue("idle");
        session().createProducer(produced);
        ActiveMQQueue unmatched = queue();
        assertHolds(unmatched);

        // By the second removal, the others have been there for twice the timeout.
        awaitRemovalOfIdle(queue("idle"));
        awaitRemovalOfIdle(queue("idle"));
        DestinationSource source = connect().getDestinationSource();
        Await.until("all are listed", () -> source.getQueues().containsAll(List.of(consumed, produced, unmatched)));
        assertHolds(holding, "kept");
    }

    @Test
    void idleTopicIsRemoved() throws Exception {
        awaitRemovalOfIdle(topic("idle"));
    }

    @Test
    void abandonedSubscriptionIsRemovedWithItsMessagesButNotOneInUse() throws Exception {
        ActiveMQTopic topic = topic("abandoned");
        Session session = session(clientId(uniqueName()));
        MessageConsumer attended = session.createDurableSubscriber(topic, "attended");
        session.createDurableSubscriber(topic, "abandoned").close();
        flush(connectionOf(session));
        send(topic, "old");

        // Looking at the subscription would attend it, so idle queues, which have the same timeout, tell the time.
        awaitRemovalOfIdle(queue("idle"));
        awaitRemovalOfIdle(queue("idle"));
        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe("abandoned"));
        assertEquals(List.of("old"), remaining(attended, topic));
        assertNothingLeft(session.createDurableSubscriber(topic, "abandoned"), topic);
    }

    private void awaitRemovalOfIdle(ActiveMQDestination idle) throws JMSException {
        Advisories advisories = new Advisories(session(), idle.isQueue() ? "Queue" : "Topic");
        long start = System.currentTimeMillis();
        consumer(idle).close();
        advisories.find(DestinationInfo.class, info -> info.isRemoveOperation() && idle.equals(info.getDestination()));
        assertTrue(System.currentTimeMillis() - start >= TIMEOUT_MS, "removed early");
    }
}
