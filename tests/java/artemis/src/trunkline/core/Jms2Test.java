package trunkline.core;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.CompletionListener;
import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.Topic;
import jakarta.jms.XASession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.transaction.xa.XAException;
import org.apache.activemq.artemis.jms.client.ActiveMQQueue;
import org.apache.activemq.artemis.jms.client.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.BrokerCase;

/** JMS 2.0, and the extensions that the clients of Artemis and HornetQ have in common. */
class Jms2Test extends BrokerCase {
    private static final String DUPLICATE_ID = org.apache.activemq.artemis.api.core.Message.HDR_DUPLICATE_DETECTION_ID.toString();

    @ParameterizedTest(name = "durable {0}")
    @ValueSource(booleans = {false, true})
    void sharedSubscriptionDividesItsMessages(boolean durable) throws Exception {
        Topic topic = topic();
        String name = uniqueName();
        List<MessageConsumer> consumers = List.of(share(session(), topic, name, durable), share(session(), topic, name, durable));
        send(topic, numbers(0, 6));
        assertEquals(Set.of(List.of("0", "2", "4"), List.of("1", "3", "5")),
                Set.of(texts(receive(consumers.get(0), 3)), texts(receive(consumers.get(1), 3))));
        for (MessageConsumer consumer : consumers) {
            consumer.close();
        }
        if (durable) {
            send(topic, "meanwhile");
            Session session = session();
            MessageConsumer again = share(session, topic, name, true);
            expect(again, "meanwhile");
            again.close();
            session.unsubscribe(name);
            send(topic, "too late");
            assertNothingLeft(share(session, topic, name, true), topic);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"JMSPriority < 5", " JMSDeliveryMode = 'PERSISTENT' ", "JMSXGroupID IS NULL AND 2 * 1 > 1"})
    void durableSubscriptionIsFoundAgainWhateverItsSelector(String selector) throws Exception {
        Topic topic = topic();
        String client = clientId(uniqueName());
        Connection connection = connect(client);
        session(connection).createDurableConsumer(topic, "a.b\\c", selector, true);
        produce(session(connection), topic, "local");
        connection.close();
        send(topic, "kept");
        assertEquals(List.of("kept"), remaining(session(client).createDurableConsumer(topic, "a.b\\c", selector, true), topic));
    }

    @Test
    void delayedMessageWaitsForItsTime() throws Exception {
        Queue queue = queue();
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        for (long delay : new long[] {3_600_000, 300}) {
            producer.setDeliveryDelay(delay);
            producer.send(session.createTextMessage("after " + delay));
        }
        MessageConsumer consumer = consumer(queue);
        Message received = receive(consumer);
        assertTrue(System.currentTimeMillis() >= received.getJMSDeliveryTime() && received.getJMSDeliveryTime() > 0);
        assertEquals("after 300", text(received));
        assertNothingLeft(consumer, queue);
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {PERSISTENT, NON_PERSISTENT})
    void asynchronousSendsCompleteInOrderThroughNarrowWindows(int deliveryMode) throws Exception {
        Queue queue = queue();
        Session session = session("confirmationWindowSize=1", "producerWindowSize=2000");
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryMode(deliveryMode);
        BlockingQueue<Object> outcomes = new LinkedBlockingQueue<>();
        for (String text : numbers(0, 200)) {
            producer.send(session.createTextMessage(text), new CompletionListener() {
                @Override
                public void onCompletion(Message message) {
                    outcomes.add(text);
                }

                @Override
                public void onException(Message message, Exception failure) {
                    outcomes.add(failure);
                }
            });
        }
        for (String text : numbers(0, 200)) {
            assertEquals(text, Await.next(outcomes));
        }
        assertEquals(numbers(0, 200), drain(queue));
    }

    @Test
    void headersAndPropertiesArrive() throws Exception {
        Session session = session();
        Queue queue = queue();
        Topic replyTo = topic();
        Map<String, Object> properties = Map.of("flag", true, "tiny", (byte) -1, "small", (short) 300, "count", 7,
                "big", 1L << 40, "ratio", 0.5f, "price", 2.25, "naïve", "é € \0 😀", "JMSXGroupID", "group", "JMSXGroupSeq", 7);
        Message sent = message(session, "é € \0 😀", properties);
        sent.setJMSCorrelationIDAsBytes(new byte[] {0, -1});
        sent.setJMSType("invoice");
        sent.setJMSReplyTo(replyTo);
        session.createProducer(queue).send(sent, NON_PERSISTENT, 8, 3_600_000);
        Message received = receive(consumer(queue));
        assertEquals(describe(sent), describe(received));
        assertArrayEquals(new byte[] {0, -1}, received.getJMSCorrelationIDAsBytes());
        for (String name : properties.keySet()) {
            assertEquals(properties.get(name).toString(), received.getStringProperty(name), name);
        }
        assertEquals(1L << 40, received.getObjectProperty("big"));
    }

    @Test
    void filtersSeeTheHeaders() throws Exception {
        Queue queue = queue();
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        Message first = message(session, "a", Map.of("colour", "JMSPriority"));
        first.setJMSType("order");
        producer.send(first, PERSISTENT, 4, 3_600_000);
        producer.send(message(session, "b", Map.of()), NON_PERSISTENT, 3, 0);
        for (String selector : List.of("JMSPriority = 4", "JMSDeliveryMode = 'PERSISTENT'", "JMSExpiration > 0", "JMSType = 'order'",
                "JMSMessageID = '" + first.getJMSMessageID() + "' AND JMSTimestamp > 0", "colour = 'JMSPriority'")) {
            assertEquals(List.of("a"), browse(session, queue, selector), selector);
        }
        expect(session.createConsumer(queue, "JMSDeliveryMode = 'NON_PERSISTENT'"), "b");
        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue, "size ="));
        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(topic(), "size ="));
    }

    @Test
    void eachGroupStaysWithOneConsumer() throws Exception {
        Queue queue = queue();
        MessageConsumer one = consumer(queue), other = consumer(queue);
        for (String text : List.of("a1", "b1", "b2", "b3", "a2", "a3")) {
            send(queue, text, Map.of("JMSXGroupID", text.substring(0, 1)));
        }
        assertEquals(Set.of(List.of("a1", "a2", "a3"), List.of("b1", "b2", "b3")),
                Set.of(texts(receive(one, 3)), texts(receive(other, 3))));
    }

    @Test
    void duplicateIdIsDroppedEvenAfterTheFirstIsConsumed() throws Exception {
        Queue queue = queue();
        send(queue, "first", Map.of(DUPLICATE_ID, "1"));
        assertHolds(queue, "first");
        send(queue, "again", Map.of(DUPLICATE_ID, "1"));
        send(queue, "other", Map.of(DUPLICATE_ID, "2"));
        assertHolds(queue, "other");
    }

    /** One id stands for all of a transaction, so a sender that is in doubt about a commit may repeat it. */
    @Test
    void repeatedTransactionIsRefusedWhole() throws Exception {
        Queue queue = queue();
        Session session = session(SESSION_TRANSACTED);
        sendBatch(session, queue);
        session.commit();
        sendBatch(session, queue);
        Throwable cause = assertThrows(JMSException.class, session::commit).getCause();
        assertTrue(cause.getClass().getName().endsWith("DuplicateIdException"), cause::toString);
        produce(session, queue, "next");
        session.commit();
        assertHolds(queue, "marked", "alike", "unmarked", "next");
    }

    @ParameterizedTest(name = "one phase {0}")
    @ValueSource(booleans = {false, true})
    void repeatedBranchIsRefusedWhole(boolean onePhase) throws Exception {
        Queue queue = queue();
        XASession session = xaSession();
        Branch.run(session, () -> sendBatch(session, queue)).prepare().commit();
        Branch again = Branch.run(session, () -> sendBatch(session, queue));
        assertThrows(XAException.class, onePhase ? again::commitInOnePhase : again::prepare);
        assertHolds(queue, "marked", "alike", "unmarked");
    }

    @Test
    void eachTopicUnderAWildcardHasItsOwnDuplicateIds() throws Exception {
        String root = uniqueName();
        MessageConsumer consumer = session().createConsumer(new ActiveMQTopic(root + ".*"));
        for (String leaf : List.of(".a", ".a", ".b")) {
            send(new ActiveMQTopic(root + leaf), leaf, Map.of(DUPLICATE_ID, "1"));
        }
        expect(consumer, ".a", ".b");
    }

    @Test
    void queueNamedByAUuidIsNotTakenForATemporaryOne() throws Exception {
        Queue queue = new ActiveMQQueue(UUID.randomUUID().toString());
        send(queue, "kept");
        assertHolds(queue, "kept");
    }

    @Test
    void wildcardsMatchOneSegmentOrAny() throws Exception {
        String root = uniqueName();
        Map<String, List<String>> expected = Map.of(".#", List.of(".a", ".a.b", ".a.x.b", ".b"), ".*", List.of(".a", ".b"),
                ".#.b", List.of(".a.b", ".a.x.b", ".b"), ".*.b", List.of(".a.b"));
        String client = clientId(uniqueName());
        Connection connection = connect(client);
        for (String pattern : expected.keySet()) {
            session(connection).createDurableConsumer(new ActiveMQTopic(root + pattern), pattern);
        }
        connection.close();
        for (String name : expected.get(".#")) {
            send(new ActiveMQTopic(root + name), name);
        }
        Session session = session(client);
        for (String pattern : expected.keySet()) {
            MessageConsumer consumer = session.createDurableConsumer(new ActiveMQTopic(root + pattern), pattern);
            expect(consumer, expected.get(pattern));
            assertNull(consumer.receiveNoWait(), pattern);
        }
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void requestGetsItsReply(boolean onTopic) throws Exception {
        Queue service = queue();
        Session requester = session(), responder = session();
        Destination replies = onTopic ? requester.createTemporaryTopic() : requester.createTemporaryQueue();
        MessageConsumer replyConsumer = requester.createConsumer(replies);
        Message request = requester.createTextMessage("ping");
        request.setJMSReplyTo(replies);
        requester.createProducer(service).send(request);
        Message received = receive(responder.createConsumer(service)), reply = responder.createTextMessage("pong");
        reply.setJMSCorrelationID(received.getJMSMessageID());
        responder.createProducer(received.getJMSReplyTo()).send(reply);
        assertEquals(request.getJMSMessageID(), receive(replyConsumer).getJMSCorrelationID());
    }

    @Test
    void temporaryQueueIsDeletedOnlyWithoutConsumers() throws Exception {
        Session session = session();
        TemporaryQueue queue = session.createTemporaryQueue();
        MessageConsumer consumer = session.createConsumer(queue);
        assertThrows(JMSException.class, queue::delete);
        consumer.close();
        queue.delete();
        assertThrows(JMSException.class, queue::delete);
    }

    @Test
    void rollbackKeepsTheOrderAndTheTenthMakesADeadLetter() throws Exception {
        Queue queue = queue();
        MessageConsumer deadLetters = session().createConsumer(new ActiveMQQueue("ActiveMQ.DLQ"), "test = '" + queue.getQueueName() + "'");
        send(queue, "poison", Map.of("test", queue.getQueueName()));
        send(queue, numbers(0, 20));
        Session session = session(SESSION_TRANSACTED, prefetch(10));
        MessageConsumer consumer = session.createConsumer(queue);
        for (int count = 1; count <= 10; count++) {
            expectDeliveries(consumer, "poison#" + count);
            session.rollback();
        }
        expectDeliveries(consumer, numbers(0, 20).stream().map(text -> text + "#1").toArray(String[]::new));
        Message dead = receive(deadLetters);
        assertEquals("poison", text(dead));
        String original = org.apache.activemq.artemis.api.core.Message.HDR_ORIGINAL_ADDRESS.toString();
        assertTrue(dead.getStringProperty(original).endsWith(queue.getQueueName()));
    }

    @Test
    void stoppedConnectionGetsNothingUntilItStarts() throws Exception {
        Queue queue = queue();
        Connection connection = open(broker.url());
        MessageConsumer consumer = session(connection).createConsumer(queue);
        send(queue, "a");
        assertNull(consumer.receiveNoWait());
        connection.start();
        expect(consumer, "a");
    }

    private MessageConsumer share(Session session, Topic topic, String name, boolean durable) throws JMSException {
        return ready(session, durable ? session.createSharedDurableConsumer(topic, name) : session.createSharedConsumer(topic, name));
    }

    private static List<Object> describe(Message message) throws JMSException {
        return new ArrayList<>(List.of(text(message), message.getJMSMessageID(), message.getJMSTimestamp(), message.getJMSExpiration(),
                message.getJMSDeliveryMode(), message.getJMSPriority(), message.getJMSDestination(), message.getJMSReplyTo(),
                message.getJMSType()));
    }

    private static void sendBatch(Session session, Queue queue) throws JMSException {
        for (String text : List.of("marked", "alike")) {
            session.createProducer(queue).send(message(session, text, Map.of(DUPLICATE_ID, "1")));
        }
        produce(session, queue, "unmarked");
    }
}
