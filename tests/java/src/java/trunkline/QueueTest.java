package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.apache.activemq.ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.Connection;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.ServerSession;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;

/** Which consumer of a queue gets which message, and when. */
class QueueTest extends BrokerCase {
    private static final int DEEP_BACKLOG = 10_000;

    @Test
    void eachOfSeveralProducersKeepsItsOrder() throws Exception {
        Queue queue = queue();
        MessageConsumer consumer = consumer(queue);
        List<List<String>> batches = List.of(numbers(1000, 1200), numbers(2000, 2200), numbers(3000, 3200));
        List<Future<Object>> producers = new ArrayList<>();
        for (List<String> batch : batches) {
            Session session = session();
            producers.add(Await.inBackground(() -> {
                produce(session, queue, PERSISTENT, batch);
                return null;
            }));
        }
        for (Future<Object> producer : producers) {
            Await.result(producer);
        }
        List<String> received = remaining(consumer, queue);
        for (List<String> batch : batches) {
            assertEquals(batch, received.stream().filter(batch::contains).toList());
        }
    }

    @Test
    void nonPersistentMessageDoesNotOvertakeAPersistentOne() throws Exception {
        Queue queue = queue();
        MessageConsumer consumer = consumer(queue);
        Session session = session("jms.useAsyncSend=true");
        MessageProducer producer = session.createProducer(queue);
        for (int i = 0; i < 100; i++) {
            producer.send(session.createTextMessage("" + i), i % 2 == 0 ? PERSISTENT : NON_PERSISTENT, 4, 0);
        }
        List<String> received = texts(receive(consumer, 100));
        Comparator<String> byMode = Comparator.comparing(text -> Integer.parseInt(text) % 2);
        Comparator<String> allowance = Difference.ORDER_SPANS_DELIVERY_MODES.choose((a, b) -> 0, byMode);
        assertEquals(numbers(0, 100).stream().sorted(allowance).toList(), received.stream().sorted(allowance).toList());
    }

    @Test
    void consumersTakeTurns() throws Exception {
        Queue queue = queue();
        List<MessageConsumer> consumers = List.of(consumer(queue), consumer(queue), consumer(queue));
        send(queue, numbers(0, 9));
        Set<List<String>> shares = new HashSet<>();
        for (MessageConsumer consumer : consumers) {
            shares.add(texts(receive(consumer, 3)));
        }
        assertEquals(Set.of(List.of("0", "3", "6"), List.of("1", "4", "7"), List.of("2", "5", "8")), shares);
    }

    @Test
    void consumerHoldsExactlyItsPrefetch() throws Exception {
        Queue queue = queue();
        MessageConsumer holder = consumer(queue, prefetch(3));
        send(queue, numbers(0, 10));
        assertEquals(numbers(3, 10), drain(queue));
        expect(holder, numbers(0, 3));
    }

    @ParameterizedTest(name = "acknowledge mode {0}")
    @ValueSource(ints = {CLIENT_ACKNOWLEDGE, SESSION_TRANSACTED})
    void deliveredMessagesWidenThePrefetchWindow(int mode) throws Exception {
        Queue queue = queue();
        send(queue, numbers(0, 30));
        Session session = session(mode, prefetch(2));
        expect(session.createConsumer(queue), numbers(0, 30));
        finish(session);
        assertEquals(numbers(0, 30), drain(queue));
    }

    @Test
    void pullingConsumerGetsOnlyWhatItAsksFor() throws Exception {
        Queue queue = queue();
        MessageConsumer puller = consumer(queue, prefetch(0));
        send(queue, numbers(0, 4));
        expect(puller, "0");
        assertEquals("1", text(puller.receive()));
        assertHolds(queue, "2", "3");
    }

    @Test
    void brokerEndsAPullThatFindsNothing() throws Exception {
        Queue queue = queue();
        MessageConsumer puller = consumer(queue, prefetch(0));
        assertNull(puller.receiveNoWait());
        assertNull(puller.receive(100));
        send(queue, "not for a pull that has ended");
        assertHolds(queue, "not for a pull that has ended");
    }

    @Test
    void waitingPullIsServedByALaterSend() throws Exception {
        Queue queue = queue();
        MessageConsumer puller = consumer(queue, prefetch(0));
        Future<Message> pulled = Await.inBackground(puller::receive);
        send(queue, "late");
        assertEquals("late", text(Await.result(pulled)));
    }

    @ParameterizedTest(name = "prefetch {0}")
    @ValueSource(ints = {1, 10, 500})
    void browserShowsAllAndTakesNothing(int messages) throws Exception {
        Queue queue = queue();
        Session session = session(prefetch(messages));
        assertEquals(List.of(), browse(session, queue, null));
        send(queue, numbers(0, 50));
        assertEquals(numbers(0, 50), browse(session, queue, null));
        expectDeliveries(consumer(queue), "0#1", "1#1");
    }

    @Test
    void browserShowsDispatchedMessagesUntilTheyAreAcknowledged() throws Exception {
        Queue queue = queue();
        send(queue, "a", "b", "c");
        Connection connection = connect();
        List<Message> held = receive(session(connection, INDIVIDUAL_ACKNOWLEDGE).createConsumer(queue), 3);
        assertEquals(List.of("a", "b", "c"), browse(session(), queue, null));
        held.get(1).acknowledge();
        flush(connection);
        assertEquals(List.of("a", "c"), browse(session(), queue, null));
    }

    @Test
    void connectionConsumerFeedsASessionPool() throws Exception {
        Queue queue = queue();
        Connection connection = connect();
        Session session = session(connection);
        BlockingQueue<Message> handled = new LinkedBlockingQueue<>();
        session.setMessageListener(handled::add);
        ServerSession pooled = new ServerSession() {
            @Override
            public Session getSession() {
                return session;
            }

            @Override
            public void start() {
                session.run();
            }
        };
        connection.createConnectionConsumer(queue, null, () -> pooled, 5);
        send(queue, numbers(0, 20));
        for (String text : numbers(0, 20)) {
            assertEquals(text, text(Await.next(handled)));
        }
        // The last message is acknowledged after its listener returns, so another follows it to prove that.
        send(queue, "last");
        assertEquals("last", text(Await.next(handled)));
        connection.close();
        assertEquals(List.of(), drain(queue).stream().filter(text -> !text.equals("last")).toList());
    }

    @Test
    void priorityOrdersADeepBacklog() throws Exception {
        Queue queue = queue();
        Session session = session(SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        int[] priorities = new Random(1).ints(DEEP_BACKLOG, 0, 10).toArray();
        for (int i = 0; i < DEEP_BACKLOG; i++) {
            producer.send(session.createTextMessage("" + i), PERSISTENT, priorities[i], 0);
            if (i % 1000 == 999) {
                session.commit();
            }
        }
        MessageConsumer consumer = consumer(queue);
        List<String> expected = new ArrayList<>(numbers(0, DEEP_BACKLOG));
        expected.sort(Comparator.comparing(text -> -priorities[Integer.parseInt(text)]));
        for (int i = 0; i < DEEP_BACKLOG; i++) {
            assertEquals(expected.get(i), text(receive(consumer)), "message " + i);
        }
    }

    @Test
    void priorityOrdersNonPersistentMessages() throws Exception {
        Queue queue = queue();
        Session session = session("jms.alwaysSyncSend=true");
        MessageProducer producer = session.createProducer(queue);
        for (int priority : new int[] {4, 0, 9, 5, 1}) {
            producer.send(session.createTextMessage("" + priority), NON_PERSISTENT, priority, 0);
        }
        expect(consumer(queue), "9", "5", "4", "1", "0");
    }
}
