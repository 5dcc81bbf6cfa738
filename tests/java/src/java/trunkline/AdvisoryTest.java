package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.produce;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.advisory.ConsumerEventSource;
import org.apache.activemq.advisory.DestinationSource;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.DestinationInfo;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Advisories;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Advisories about connections, producers, consumers and destinations, live and replayed. */
class AdvisoryTest extends DedicatedBrokerCase {
    @ParameterizedTest(name = "cut {0}")
    @ValueSource(booleans = {false, true})
    void connectionIsAnnouncedWhenItOpensAndEnds(boolean cut) throws Exception {
        Advisories advisories = new Advisories(session(), "Connection");
        String client = uniqueName();
        ActiveMQConnection connection = open(broker.url(), clientId(client), "jms.userName=ann", "jms.password=secret");
        connection.start();
        ConnectionInfo info = advisories.find(ConnectionInfo.class, opened -> client.equals(opened.getClientId()));
        assertEquals(connection.getConnectionInfo().getConnectionId(), info.getConnectionId());
        assertNotEquals("secret", info.getPassword());
        if (cut) {
            cut(connection);
        } else {
            connection.close();
        }
        advisories.find(RemoveInfo.class, removal -> info.getConnectionId().equals(removal.getObjectId()));
    }

    @Test
    void lateListenerHearsOfOpenConnectionsOnly() throws Exception {
        String closed = uniqueName();
        String open = uniqueName();
        String last = uniqueName();
        connect(clientId(closed)).close();
        connect(clientId(open));
        Advisories advisories = new Advisories(session(), "Connection");
        connect(clientId(last));
        List<String> heard = new ArrayList<>();
        advisories.find(ConnectionInfo.class, info -> heard.add(info.getClientId()) && heard.contains(last));
        assertTrue(heard.contains(open));
        assertFalse(heard.contains(closed));
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void consumersAreAnnouncedAndCounted(boolean onTopic) throws Exception {
        ActiveMQDestination destination = onTopic ? topic() : queue();
        Advisories advisories = new Advisories(session(), "Consumer", destination);
        ActiveMQMessageConsumer first =
                (ActiveMQMessageConsumer) session(prefetch(17)).createConsumer(destination, "size > 1");
        ConsumerInfo info = counted(advisories, "consumerCount", 1, ConsumerInfo.class);
        assertEquals(first.getConsumerId(), info.getConsumerId());
        assertEquals(destination, info.getDestination());
        assertEquals("size > 1", info.getSelector());
        assertEquals(17, info.getPrefetchSize());

        ActiveMQConnection connection = connect();
        session(connection).createConsumer(destination);
        ConsumerInfo second = counted(advisories, "consumerCount", 2, ConsumerInfo.class);
        first.close();
        assertEquals(info.getConsumerId(), counted(advisories, "consumerCount", 1, RemoveInfo.class).getObjectId());
        cut(connection);
        assertEquals(second.getConsumerId(), counted(advisories, "consumerCount", 0, RemoveInfo.class).getObjectId());
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void producersAreAnnouncedAndCounted(boolean onTopic) throws Exception {
        ActiveMQDestination destination = onTopic ? topic() : queue();
        Advisories advisories = new Advisories(session(), "Producer", destination);
        Session session = session();
        MessageProducer first = session.createProducer(destination);
        ProducerInfo info = counted(advisories, "producerCount", 1, ProducerInfo.class);
        assertEquals(connectionOf(session).getConnectionInfo().getConnectionId().getValue(),
                info.getProducerId().getConnectionId());
        assertEquals(destination, info.getDestination());

        ActiveMQConnection connection = connect();
        session(connection).createProducer(destination);
        ProducerInfo second = counted(advisories, "producerCount", 2, ProducerInfo.class);
        first.close();
        assertEquals(info.getProducerId(), counted(advisories, "producerCount", 1, RemoveInfo.class).getObjectId());
        cut(connection);
        assertEquals(second.getProducerId(), counted(advisories, "producerCount", 0, RemoveInfo.class).getObjectId());
    }

    @Test
    void lateListenersHearOfOpenProducersAndConsumersOnly() throws Exception {
        ActiveMQQueue queue = queue();
        Session session = session();
        session.createProducer(queue).close();
        session.createConsumer(queue).close();
        session.createProducer(queue);
        ActiveMQMessageConsumer consumer = (ActiveMQMessageConsumer) session.createConsumer(queue);
        Advisories producers = new Advisories(session(), "Producer", queue);
        Advisories consumers = new Advisories(session(), "Consumer", queue);
        assertEquals(2, producers.next(ProducerInfo.class).getProducerId().getValue());
        assertEquals(consumer.getConsumerId(), consumers.next(ConsumerInfo.class).getConsumerId());
        session.close();
        producers.next(RemoveInfo.class);
        consumers.next(RemoveInfo.class);
    }

    @Test
    void wildcardListenerHearsOfEveryMatchingDestination() throws Exception {
        String root = uniqueName();
        ActiveMQQueue early = queue(root);
        ActiveMQQueue late = queue(root);
        consumer(early);
        Advisories advisories = new Advisories(session(), "Consumer.Queue." + root + ".>");
        consumer(queue());
        consumer(late);
        assertEquals(early, advisories.next(ConsumerInfo.class).getDestination());
        assertEquals(late, advisories.next(ConsumerInfo.class).getDestination());
    }

    @Test
    void consumerEventSourceFollowsTheCount() throws Exception {
        ActiveMQQueue queue = queue();
        MessageConsumer early = consumer(queue);
        BlockingQueue<Integer> counts = new LinkedBlockingQueue<>();
        ConsumerEventSource source = new ConsumerEventSource(connect(), queue);
        source.setConsumerListener(event -> counts.add(event.getConsumerCount()));
        source.start();
        assertEquals(1, Await.next(counts));
        consumer(queue);
        assertEquals(2, Await.next(counts));
        early.close();
        assertEquals(1, Await.next(counts));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Queue", "Topic", "TempQueue", "TempTopic"})
    void destinationIsAnnouncedWhenItIsCreatedAndRemoved(String kind) throws Exception {
        Advisories advisories = new Advisories(session(), kind);
        Session session = session();
        ActiveMQDestination destination = (ActiveMQDestination) switch (kind) {
            case "Queue" -> queue();
            case "Topic" -> topic();
            case "TempQueue" -> session.createTemporaryQueue();
            default -> session.createTemporaryTopic();
        };
        produce(session, destination, "creates it");
        Predicate<DestinationInfo> ours = info -> destination.equals(info.getDestination());
        assertTrue(advisories.find(DestinationInfo.class, ours).isAddOperation());
        assertTrue(new Advisories(session(), kind).find(DestinationInfo.class, ours).isAddOperation());
        if (destination.isTemporary()) {
            connectionOf(session).close();
        } else {
            connectionOf(session).destroyDestination(destination);
        }
        assertTrue(advisories.find(DestinationInfo.class, ours).isRemoveOperation());
    }

    @Test
    void destinationSourceFollowsTheBroker() throws Exception {
        ActiveMQQueue early = queue();
        ActiveMQQueue late = queue();
        ActiveMQTopic topic = topic();
        send(early, "creates it");
        consumer(topic);
        TemporaryQueue temporary = session().createTemporaryQueue();

        ActiveMQConnection connection = connect();
        DestinationSource source = connection.getDestinationSource();
        Await.until("the existing ones are known", () -> source.getQueues().contains(early)
                && source.getTopics().contains(topic) && source.getTemporaryQueues().contains(temporary));
        send(late, "creates it");
        connection.destroyDestination(early);
        temporary.delete();
        Await.until("the changes are known", () -> source.getQueues().contains(late)
                && !source.getQueues().contains(early) && !source.getTemporaryQueues().contains(temporary));
    }

    @Test
    void destinationSourceKnowsRecoveredQueues() throws Exception {
        ActiveMQQueue queue = queue();
        send(queue, "stored");
        restart(Stop.SIGKILL);
        DestinationSource source = connect().getDestinationSource();
        Await.until("the queue is known", () -> source.getQueues().contains(queue));
    }

    private static <T> T counted(Advisories advisories, String property, int count, Class<T> type) throws JMSException {
        ActiveMQMessage advisory = advisories.next();
        assertEquals(count, advisory.getObjectProperty(property));
        return assertInstanceOf(type, advisory.getDataStructure());
    }
}
