package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/**
 * SIGKILL while producers fill a queue and movers pass each message, in a transaction, to two other queues.
 * Afterwards every confirmed message is in the first queue or in both others, once, and never in all three.
 */
class CrashUnderLoadTest extends DedicatedBrokerCase {
    private static final int CRASHES = 3;
    private static final int PRODUCERS = 3;
    private static final int MOVERS = 2;
    private static final int MOVES_PER_TRANSACTION = 3;
    private static final int MOVES_BEFORE_A_CRASH = 150;

    private final Queue input = queue();
    private final Queue left = queue();
    private final Queue right = queue();
    private final AtomicInteger lastNumber = new AtomicInteger();
    private final Set<String> confirmed = ConcurrentHashMap.newKeySet();
    private final Set<String> committed = ConcurrentHashMap.newKeySet();

    @Test
    @Timeout(120)
    void nothingConfirmedIsLostUndoneOrSplit() throws Exception {
        for (int crash = 0; crash < CRASHES; crash++) {
            crashUnderLoad();
        }
        Set<String> waiting = drainDistinct(input);
        Set<String> moved = drainDistinct(left);
        assertEquals(moved, drainDistinct(right), "a transaction's sends were split");
        assertEquals(List.of(), committed.stream().filter(text -> !moved.contains(text)).toList(), "commits lost");
        assertEquals(List.of(), moved.stream().filter(waiting::contains).toList(), "acknowledgements undone");
        List<String> lost =
                confirmed.stream().filter(text -> !moved.contains(text) && !waiting.contains(text)).toList();
        assertEquals(List.of(), lost, "confirmed messages lost");
    }

    private void crashUnderLoad() throws Exception {
        int target = committed.size() + MOVES_BEFORE_A_CRASH;
        List<Future<JMSException>> clients = new ArrayList<>();
        for (int i = 0; i < PRODUCERS; i++) {
            Session session = session();
            clients.add(Await.inBackground(() -> produceUntilFailure(session)));
        }
        for (int i = 0; i < MOVERS; i++) {
            Session session = session(SESSION_TRANSACTED, prefetch(10));
            clients.add(Await.inBackground(() -> moveUntilFailure(session)));
        }
        Await.until("enough is moved", () -> committed.size() >= target);
        for (Future<JMSException> client : clients) {
            assertNull(client.isDone() ? client.get() : null, "a client failed before the crash");
        }
        restart(Stop.SIGKILL);
        for (Future<JMSException> client : clients) {
            Await.result(client);
        }
    }

    private JMSException produceUntilFailure(Session session) {
        try {
            MessageProducer producer = session.createProducer(input);
            while (true) {
                String text = "" + lastNumber.incrementAndGet();
                producer.send(session.createTextMessage(text));
                confirmed.add(text);
            }
        } catch (JMSException failure) {
            return failure;
        }
    }

    private JMSException moveUntilFailure(Session session) {
        try {
            MessageConsumer consumer = session.createConsumer(input);
            MessageProducer producer = session.createProducer(null);
            while (true) {
                List<String> batch = new ArrayList<>();
                while (batch.size() < MOVES_PER_TRANSACTION) {
                    Message message = consumer.receive();
                    if (message == null) {
                        return new JMSException("the consumer was closed");
                    }
                    batch.add(text(message));
                    producer.send(left, session.createTextMessage(text(message)));
                    producer.send(right, session.createTextMessage(text(message)));
                }
                session.commit();
                committed.addAll(batch);
            }
        } catch (JMSException failure) {
            return failure;
        }
    }

    private Set<String> drainDistinct(Queue queue) throws JMSException {
        Set<String> distinct = new TreeSet<>();
        for (String text : drain(queue)) {
            assertTrue(distinct.add(text), () -> queue + " holds " + text + " twice");
        }
        return distinct;
    }
}
