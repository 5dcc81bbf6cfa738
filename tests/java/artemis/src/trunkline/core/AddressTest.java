package trunkline.core;

import static org.apache.activemq.artemis.api.core.RoutingType.ANYCAST;
import static org.apache.activemq.artemis.api.core.RoutingType.MULTICAST;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.XASession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.activemq.artemis.api.core.ActiveMQNonExistentQueueException;
import org.apache.activemq.artemis.api.core.ActiveMQQueueExistsException;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ClientConsumer;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientRequestor;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.management.ManagementHelper;
import org.apache.activemq.artemis.jms.client.ActiveMQQueue;
import org.apache.activemq.artemis.jms.client.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Addresses, their queues and the settings of those, by the core API and by fully qualified names in JMS. */
class AddressTest extends DedicatedBrokerCase {
    private ClientSession core;
    private String address;
    private String one;
    private String other;

    @BeforeEach
    void openCoreSession() throws Exception {
        connectCore();
        address = uniqueName();
        one = uniqueName();
        other = uniqueName();
    }

    @Test
    void multicastQueuesEachGetWhatTheirFilterTakes() throws Exception {
        create(one, MULTICAST, null);
        create(other, MULTICAST, "number > 1");
        assertThrows(ActiveMQQueueExistsException.class, () -> create(one, MULTICAST, null));
        publish(address, numbers(0, 4));
        Set<SimpleString> listed = Set.copyOf(core.addressQuery(SimpleString.of(address)).getQueueNames());
        assertEquals(Set.of(one, other), listed.stream().map(SimpleString::toString).collect(Collectors.toSet()));
        ClientSession.QueueQuery query = core.queueQuery(SimpleString.of(other));
        assertEquals(List.of(2L, "number > 1", address, MULTICAST),
                List.of(query.getMessageCount(), query.getFilterString().toString(), query.getAddress().toString(), query.getRoutingType()));
        assertEquals(List.of("3"), take(one, "number = 3"));
        assertEquals(numbers(0, 3), take(one, null));
        assertEquals(numbers(2, 4), take(address + "::" + other, null));
        core.deleteQueue(one);
        assertFalse(core.queueQuery(SimpleString.of(one)).isExists());
        assertThrows(ActiveMQNonExistentQueueException.class, () -> core.createConsumer(one));
    }

    @Test
    void anycastQueuesTakeTurnsAlsoAfterACrash() throws Exception {
        create(one, ANYCAST, null);
        create(other, ANYCAST, null);
        restart(Stop.SIGKILL);
        connectCore();
        assertEquals(address, core.queueQuery(SimpleString.of(one)).getAddress().toString());
        publish(address, numbers(0, 4));
        assertEquals(Set.of(List.of("0", "2"), List.of("1", "3")), Set.of(take(one, null), take(other, null)));
        core.deleteQueue(one);
        publish(address, numbers(4, 6));
        assertEquals(numbers(4, 6), take(other, null));
    }

    @Test
    void duplicateDoesNotGoToTheNextAnycastQueue() throws Exception {
        create(one, ANYCAST, null);
        create(other, ANYCAST, null);
        for (byte id : new byte[] {1, 1, 2, 2}) {
            ClientMessage message = core.createMessage(true).putBytesProperty("_AMQ_DUPL_ID", new byte[] {id});
            message.getBodyBuffer().writeString("" + id);
            core.createProducer(address).send(message);
        }
        assertEquals(List.of("1", "2"), Stream.concat(take(one, null).stream(), take(other, null).stream()).sorted().toList());
    }

    @Test
    void anycastQueuesMayHaveFilters() throws Exception {
        create(one, ANYCAST, "number = 0");
        create(other, ANYCAST, "number > 1");
        publish(address, numbers(0, 4));
        assertEquals(List.of(List.of("0"), numbers(2, 4)), List.of(take(one, null), take(other, null)));
    }

    @Test
    void temporaryMulticastQueueOutlastsItsConsumers() throws Exception {
        core.createQueue(QueueConfiguration.of(one).setAddress(address).setRoutingType(MULTICAST).setDurable(false).setTemporary(true));
        for (String text : numbers(0, 2)) {
            publish(address, List.of(text));
            assertEquals(List.of(text), take(one, null));
        }
    }

    /** As the resource adapter does for a message-driven bean on a topic. */
    @ParameterizedTest(name = "durable {0}")
    @ValueSource(booleans = {false, true})
    void severalConnectionsDivideOneSubscription(boolean durable) throws Exception {
        String client = address.replace('.', '-'), queue = durable ? client + ".bean" : one;
        core.addMetaData(ClientSession.JMS_SESSION_CLIENT_ID_PROPERTY, client);
        core.createQueue(QueueConfiguration.of(queue).setAddress(address).setRoutingType(MULTICAST)
                .setDurable(durable).setTemporary(!durable));
        ClientConsumer first = core.createConsumer(queue);
        connectCore();
        core.addMetaData(ClientSession.JMS_SESSION_CLIENT_ID_PROPERTY, client);
        ClientConsumer second = core.createConsumer(queue);
        // Its credit has arrived once this is answered.
        assertNull(first.receiveImmediate());
        publish(address, numbers(0, 2));
        assertEquals(Set.of(0, 1), Set.of(first.receive(Await.PATIENCE_MS).getIntProperty("number"),
                second.receive(Await.PATIENCE_MS).getIntProperty("number")));
    }

    @Test
    void qualifiedNameReachesOneAnycastQueue() throws Exception {
        Queue first = new ActiveMQQueue(address + "::" + one), second = new ActiveMQQueue(address + "::" + other);
        send(first, "a", "b");
        send(second, "c");
        assertEquals(List.of("c"), browse(session(), second, null));
        assertHolds(first, "a", "b");
        assertHolds(second, "c");
    }

    @Test
    void qualifiedNameReachesOneMulticastQueue() throws Exception {
        create(one, MULTICAST, null);
        create(other, MULTICAST, null);
        send(new ActiveMQTopic(address + "::" + one), "for one");
        send(new ActiveMQTopic(address), "for all");
        assertEquals(List.of("for all"), browse(session(), new ActiveMQQueue(address + "::" + other), null));
        expect(consumer(new ActiveMQTopic(address + "::" + one)), "for one", "for all");
        expect(consumer(new ActiveMQQueue(address + "::" + other)), "for all");
    }

    @Test
    void lastValueQueueKeepsTheNewestAlsoAfterACrash() throws Exception {
        Queue queue = (Queue) with(queue(), "last-value-key=symbol");
        send(queue, "old", Map.of("symbol", "A"));
        send(queue, "other", Map.of("symbol", "B"));
        send(queue, "newer", Map.of("symbol", "A"));
        restart(Stop.SIGKILL);
        send(queue, "newest", Map.of("symbol", "A"));
        assertEquals(Set.of("other", "newest"), Set.copyOf(drain(queue)));
    }

    @Test
    void lastValueHasAUsualKey() throws Exception {
        Queue queue = (Queue) with(queue(), "last-value=true");
        send(queue, "old", Map.of("_AMQ_LVQ_NAME", "A"));
        send(queue, "new", Map.of("_AMQ_LVQ_NAME", "A"));
        assertHolds(queue, "new");
    }

    @Test
    void duplicateIdIsKnownAfterACrash() throws Exception {
        Queue queue = queue();
        send(queue, "first", Map.of("_AMQ_DUPL_ID", "1"));
        restart(Stop.SIGKILL);
        send(queue, "again", Map.of("_AMQ_DUPL_ID", "1"));
        assertHolds(queue, "first");
    }

    @Test
    void messagesOfOneBranchMayShareADuplicateIdAlsoAcrossACrash() throws Exception {
        Queue queue = queue();
        XASession session = xaSession();
        Branch branch = Branch.run(session, () -> {
            for (String text : numbers(0, 2)) {
                session.createProducer(queue).send(message(session, text, Map.of("_AMQ_DUPL_ID", "batch")));
            }
        }).prepare();
        restart(Stop.SIGKILL);
        branch.through(xaSession()).commit();
        assertHolds(queue, "0", "1");
    }

    @Test
    void ringQueueDropsItsOldest() throws Exception {
        core.createQueue(QueueConfiguration.of(address).setRoutingType(ANYCAST).setRingSize(2L));
        publish(address, numbers(0, 5));
        assertEquals(numbers(3, 5), take(address, null));
    }

    @ParameterizedTest
    @EnumSource
    void queryGivesTheSettingsOfAQueue(RoutingType routing) throws Exception {
        core.createQueue(QueueConfiguration.of(one).setAddress(address).setRoutingType(routing)
                .setLastValueKey("symbol").setExclusive(true).setMaxConsumers(3).setRingSize(9L));
        create(other, routing, null);
        assertEquals("false symbol true 3 9", settingsOf(one));
        assertEquals("false null false -1 -1", settingsOf(other));
    }

    @Test
    void exclusiveQueueServesOneConsumerAndMaxConsumersIsKept() throws Exception {
        Queue queue = (Queue) with(queue(), "exclusive=true&max-consumers=2");
        session().createProducer(queue);
        MessageConsumer first = consumer(queue);
        consumer(queue);
        assertThrows(JMSException.class, () -> consumer(queue));
        send(queue, numbers(0, 4));
        expect(first, numbers(0, 4));
    }

    @Test
    void preAcknowledgedMessageDoesNotComeBack() throws Exception {
        Queue queue = queue();
        send(queue, "once");
        Connection connection = connect();
        expect(session(connection, org.apache.activemq.artemis.api.jms.ActiveMQJMSConstants.PRE_ACKNOWLEDGE).createConsumer(queue), "once");
        connection.close();
        assertHolds(queue);
    }

    @Test
    void whatIsNotSupportedIsRefusedByName() throws Exception {
        for (String name : List.of("non-destructive", "purge-on-no-consumers")) {
            assertTrue(assertThrows(JMSException.class, () -> send(with(queue(), name + "=true"), "")).getMessage().contains(name));
        }
        Queue management = new ActiveMQQueue("activemq.management");
        assertTrue(assertThrows(JMSException.class, () -> send(management, "")).getMessage().contains("management messages"));
        ClientMessage request = core.createMessage(false);
        ManagementHelper.putAttribute(request, "broker", "version");
        ClientMessage reply = new ClientRequestor(core, "activemq.management").request(request, Await.PATIENCE_MS);
        assertFalse(ManagementHelper.hasOperationSucceeded(reply));
        assertTrue(ManagementHelper.getResult(reply).toString().contains("management messages"));
    }

    @Test
    void subscriptionNamedLikeAQueueLeavesTheQueueAlone() throws Exception {
        String client = "client" + address.replace('.', '-');
        Queue queue = new ActiveMQQueue(client + ".orders");
        send(queue, "in the queue");
        ActiveMQTopic topic = topic();
        MessageConsumer subscriber = session(clientId(client)).createDurableConsumer(topic, "orders");
        send(topic, "in the topic");
        expect(subscriber, "in the topic");
        assertHolds(queue, "in the queue");
    }

    private void connectCore() throws Exception {
        core = closeAfterTest(ActiveMQClient.createServerLocator(broker.url())).createSessionFactory().createSession(true, true, 0).start();
    }

    private void create(String queue, RoutingType routing, String filter) throws Exception {
        core.createQueue(QueueConfiguration.of(queue).setAddress(address).setRoutingType(routing).setFilterString(filter));
    }

    private String settingsOf(String queue) throws Exception {
        ClientSession.QueueQuery it = core.queueQuery(SimpleString.of(queue));
        return "%s %s %s %s %s".formatted(
                it.isLastValue(), it.getLastValueKey(), it.isExclusive(), it.getMaxConsumers(), it.getRingSize());
    }

    private void publish(String to, List<String> numbers) throws Exception {
        for (String number : numbers) {
            ClientMessage message = core.createMessage(true).putIntProperty("number", Integer.parseInt(number));
            message.getBodyBuffer().writeString(number);
            core.createProducer(to).send(message);
        }
    }

    private List<String> take(String queue, String filter) throws Exception {
        List<String> texts = new ArrayList<>();
        try (ClientConsumer consumer = core.createConsumer(queue, filter)) {
            for (ClientMessage message; (message = consumer.receiveImmediate()) != null; ) {
                texts.add(message.acknowledge().getBodyBuffer().readString());
            }
        }
        return texts;
    }
}
