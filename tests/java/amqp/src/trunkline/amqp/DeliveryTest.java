package trunkline.amqp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.Message;
import jakarta.jms.TemporaryQueue;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeliveryTest extends QpidCase {
    @ParameterizedTest
    @ValueSource(strings = {"", "jms.presettlePolicy.presettleAll=true", "jms.prefetchPolicy.all=1"})
    void aStreamLongerThanAnyCreditArrivesInOrder(String options) throws Exception {
        List<String> bodies = IntStream.range(0, 2500).mapToObj(Integer::toString).toList();
        JMSContext own = connect(options);
        JMSProducer producer = own.createProducer().setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        bodies.forEach(body -> producer.send(queue, body));
        assertEquals(bodies, take(own.createConsumer(queue), bodies.size()));
    }

    @Test
    void aLargeMessageCrossesSmallFrames() throws Exception {
        String body = "é".repeat(1_500_000);
        send(queue, body);
        assertEquals(body, next(connect("amqp.maxFrameSize=4096").createConsumer(queue)).getBody(String.class));
    }

    @Test
    void headersComeBackAsSent() throws Exception {
        Message sent = context.createMessage();
        context.createProducer().setPriority(7).setTimeToLive(600_000).setJMSReplyTo(topic).send(queue, sent);
        Message received = next(context.createConsumer(queue, "JMSMessageID = '" + sent.getJMSMessageID() + "'"));
        assertEquals(
                List.of(queue, topic, 7, sent.getJMSExpiration(), sent.getJMSTimestamp()),
                List.of(received.getJMSDestination(), received.getJMSReplyTo(), received.getJMSPriority(),
                        received.getJMSExpiration(), received.getJMSTimestamp()));
    }

    @Test
    void onlyWhatTheApplicationSawCountsAsDelivered() throws Exception {
        send(queue, "seen", "prefetched");
        JMSContext careless = connect("", JMSContext.CLIENT_ACKNOWLEDGE);
        next(careless.createConsumer(queue));
        careless.close();
        assertEquals(List.of("seen#2", "prefetched"), takeAll(context.createConsumer(queue)));
    }

    @Test
    void aRollbackReturnsWhatWasTakenAndDropsWhatWasSent() throws Exception {
        send(queue, "a", "b");
        JMSContext transacted = connect("", JMSContext.SESSION_TRANSACTED);
        JMSConsumer consumer = transacted.createConsumer(queue);
        assertEquals(List.of("a"), take(consumer, 1));
        transacted.createProducer().send(queue, "dropped");
        transacted.rollback();
        assertEquals(List.of("a#2", "b"), take(consumer, 2));
        transacted.createProducer().send(queue, "kept");
        consumer.close();
        transacted.commit();
        transacted.close();
        assertEquals(List.of("kept"), takeAll(context.createConsumer(queue)));
    }

    @Test
    void theClientsRedeliveryPolicyEndsInTheDeadLetterQueue() throws Exception {
        context.createProducer().setProperty("test", name).send(queue, "poison");
        JMSContext transacted = connect("jms.redeliveryPolicy.maxRedeliveries=0", JMSContext.SESSION_TRANSACTED);
        JMSConsumer consumer = transacted.createConsumer(queue);
        next(consumer);
        transacted.rollback();
        assertEquals(List.of(), takeAll(consumer));
        Destination deadLetters = context.createQueue("ActiveMQ.DLQ");
        Message dead = next(context.createConsumer(deadLetters, "test = '" + name + "'"));
        assertEquals("poison", dead.getBody(String.class));
        assertEquals(deadLetters, dead.getJMSDestination());
    }

    @Test
    void aDelayedMessageWaitsForItsTime() throws Exception {
        context.createProducer().setDeliveryDelay(1000).send(queue, "late");
        Message late = next(context.createConsumer(queue));
        assertTrue(System.currentTimeMillis() >= late.getJMSDeliveryTime());
        assertEquals(1000, late.getJMSDeliveryTime() - late.getJMSTimestamp());
    }

    @Test
    void aBrowserSeesAllAndTakesNothing() throws Exception {
        send(queue, "a", "b", "c");
        Enumeration<?> shown = connect("jms.prefetchPolicy.all=2").createBrowser(queue).getEnumeration();
        assertEquals(3, Collections.list(shown).size());
        assertEquals(List.of("a", "b", "c"), takeAll(context.createConsumer(queue)));
    }

    @Test
    void aTemporaryQueueTakesRepliesUntilItIsDeleted() throws Exception {
        TemporaryQueue replies = context.createTemporaryQueue();
        context.createProducer().setJMSReplyTo(replies).send(queue, "ping");
        JMSContext server = connect("");
        Destination replyTo = next(server.createConsumer(queue)).getJMSReplyTo();
        server.createProducer().send(replyTo, Map.of("answer", 42));
        try (JMSConsumer consumer = context.createConsumer(replies)) {
            assertEquals(Map.of("answer", 42), next(consumer).getBody(Map.class));
        }
        replies.delete();
        assertThrows(InvalidDestinationRuntimeException.class, () -> server.createProducer().send(replyTo, "late"));
    }
}
