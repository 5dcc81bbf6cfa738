package trunkline.amqp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.InvalidClientIDRuntimeException;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSRuntimeException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SubscriptionTest extends QpidCase {
    private static final String PULLING = "jms.prefetchPolicy.all=0";

    @Test
    void aDurableSubscriptionCollectsUntilItIsRemoved() throws Exception {
        JMSContext first = connectAs(name);
        first.createDurableConsumer(topic, "kept");
        first.close();
        send(topic, "a", "b");
        JMSContext second = connectAs(name);
        try (JMSConsumer consumer = second.createDurableConsumer(topic, "kept")) {
            assertEquals(List.of("a"), take(consumer, 1));
        }
        second.unsubscribe("kept");
        assertThrows(InvalidDestinationRuntimeException.class, () -> second.unsubscribe("kept"));
        assertEquals(List.of(), takeAll(second.createDurableConsumer(topic, "kept")));
    }

    @Test
    void anotherSelectorStartsTheSubscriptionAnew() throws Exception {
        JMSContext owner = connectAs(name);
        owner.createDurableConsumer(topic, "kept", "JMSPriority > 1", false).close();
        send(topic, "old");
        JMSConsumer consumer = owner.createDurableConsumer(topic, "kept", "JMSPriority > 2", false);
        send(topic, "new");
        assertEquals(List.of("new"), takeAll(consumer));
    }

    @Test
    void noLocalLeavesOutWhatTheConnectionSends() throws Exception {
        JMSContext own = connect("");
        JMSConsumer consumer = own.createConsumer(topic, null, true);
        own.createProducer().send(topic, "own");
        send(topic, "other");
        assertEquals(List.of("other"), takeAll(consumer));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void connectionsWithoutClientIdsShareASubscription(boolean durable) throws Exception {
        JMSConsumer one = share(connect(PULLING), durable);
        JMSConsumer two = share(connect(PULLING), durable);
        JMSConsumer apart = share(connectAs(name), durable);
        send(topic, "a", "b", "c");
        assertEquals(List.of("a"), take(one, 1));
        assertEquals(List.of("b"), take(two, 1));
        two.close();
        assertEquals(List.of("c"), takeAll(one));
        assertEquals(List.of("a", "b", "c"), takeAll(apart));
        one.close();
        send(topic, "later");
        assertEquals(durable ? List.of("later") : List.of(), takeAll(share(context, durable)));
    }

    @Test
    void oneConnectionMayHaveSeveralConsumersOfASubscription() throws Exception {
        JMSContext owner = connect(PULLING + "&jms.clientID=" + name);
        List<JMSConsumer> consumers = List.of(share(owner, true), share(owner, true), share(owner, false));
        send(topic, "a", "b");
        assertEquals(List.of("a"), take(consumers.get(1), 1));
        assertEquals(List.of("b"), takeAll(consumers.get(0)));
        assertEquals(List.of("a", "b"), takeAll(consumers.get(2)));
    }

    @Test
    void aSharedSubscriptionInUseCanBeNeitherChangedNorRemoved() throws Exception {
        JMSConsumer consumer = share(connect(""), true);
        assertThrows(JMSRuntimeException.class, () -> context.createSharedDurableConsumer(topic, name, "a = 1"));
        assertThrows(JMSRuntimeException.class, () -> context.unsubscribe(name));
        send(topic, "a");
        assertEquals(List.of("a"), take(consumer, 1));
        consumer.close();
        context.unsubscribe(name);
        assertThrows(InvalidDestinationRuntimeException.class, () -> context.unsubscribe(name));
    }

    @Test
    void anUnsharedSubscriptionCannotBeJoinedAsShared() throws Exception {
        JMSContext owner = connectAs(name);
        owner.createDurableConsumer(topic, name).close();
        send(topic, "a");
        assertThrows(JMSRuntimeException.class, () -> share(owner, true));
        assertEquals(List.of("a"), takeAll(owner.createDurableConsumer(topic, name)));
    }

    @Test
    void aClientIdBelongsToOneConnection() {
        connectAs(name).start();
        assertThrows(InvalidClientIDRuntimeException.class, () -> connect("").setClientID(name));
    }

    private JMSConsumer share(JMSContext owner, boolean durable) {
        return durable ? owner.createSharedDurableConsumer(topic, name) : owner.createSharedConsumer(topic, name);
    }
}
