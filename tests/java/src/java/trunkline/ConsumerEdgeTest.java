package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.DUPS_OK_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.Connection;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** Client options and habits under which acknowledgements, pulls and closes take their rarer forms. */
class ConsumerEdgeTest extends BrokerCase {
    @Test
    void timedPullEndsWhileOtherMessagesPassItsSelector() throws Exception {
        Queue queue = queue();
        MessageConsumer consumer = session(prefetch(0)).createConsumer(queue, "wanted = true");
        Session sender = session();
        AtomicBoolean isDone = new AtomicBoolean();
        Future<Object> noise = Await.inBackground(() -> {
            for (int round = 0; round < 200 && !isDone.get(); round++) {
                produce(sender, queue, NON_PERSISTENT, numbers(0, 100));
            }
            return null;
        });
        // A busy machine makes fewer pulls, so only one that never ends outlasts the patience.
        long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Await.PATIENCE_MS / 4);
        Await.result(Await.inBackground(() -> {
            for (int pull = 0; pull < 1000 && System.nanoTime() - end < 0; pull++) {
                assertNull(consumer.receive(1));
            }
            return null;
        }));
        isDone.set(true);
        Await.result(noise);
    }

    /** The client leaves a message whose listener threw out of its count, but not out of its range. */
    @Test
    void lazySubscriberKeepsFlowingAfterItsListenerThrows() throws Exception {
        Topic topic = topic();
        AtomicInteger heard = new AtomicInteger();
        session(DUPS_OK_ACKNOWLEDGE, prefetch(20)).createConsumer(topic).setMessageListener(message -> {
            if (heard.incrementAndGet() % 25 == 5) {
                throw new IllegalArgumentException("a fault of the application");
            }
        });
        send(topic, numbers(0, 100));
        Await.until("every message is heard", () -> heard.get() == 100);
    }

    /** Closing a session or a connection reports one last delivery for all of its consumers. */
    @ParameterizedTest(name = "whole connection {0}")
    @ValueSource(booleans = {false, true})
    void finishedWorkOfOneConsumerFlagsNothingThatAnotherPrefetched(boolean wholeConnection) throws Exception {
        Queue idle = queue();
        Queue busy = queue();
        Connection connection = connect();
        Session session = session(connection);
        send(idle, "never received");
        ActiveMQMessageConsumer holder = (ActiveMQMessageConsumer) session.createConsumer(idle);
        Await.until("the message is prefetched", () -> holder.getMessageSize() == 1);
        send(busy, "received");
        expect(session.createConsumer(busy), "received");
        if (wholeConnection) {
            connection.close();
        } else {
            finish(session);
        }
        assertFalse(receive(consumer(idle)).getJMSRedelivered());
    }

    @ParameterizedTest
    @ValueSource(strings = {"nonBlockingRedelivery", "messagePrioritySupported", "transactedIndividualAck"})
    void rollbacksLoseAndRepeatNothingWith(String option) throws Exception {
        Queue queue = queue();
        send(queue, numbers(0, 60));
        Session session = session(SESSION_TRANSACTED, "jms." + option + "=true", prefetch(4), NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queue);
        Set<String> committed = new TreeSet<>();
        for (int round = 0; round < 15; round++) {
            List<String> batch = texts(receive(consumer, 6));
            if (round % 3 == 0) {
                session.rollback();
            } else {
                session.commit();
                committed.addAll(batch);
            }
        }
        finish(session);
        assertEquals(new TreeSet<>(numbers(0, 60)), committed);
        assertHolds(queue);
    }

    @ParameterizedTest(name = "prefetch {0}")
    @ValueSource(ints = {0, 1, 4})
    void acknowledgementAfterAPartlyReplayedRecoverCoversOnlyWhatWasReplayed(int prefetch) throws Exception {
        Queue queue = queue();
        send(queue, numbers(0, 8));
        Session session = session(CLIENT_ACKNOWLEDGE, prefetch(prefetch), NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queue);
        receive(consumer, 6);
        session.recover();
        receive(consumer);
        Message second = receive(consumer);
        assertEquals("1", text(second));
        second.acknowledge();
        finish(session);
        assertEquals(new TreeSet<>(numbers(2, 8)), new TreeSet<>(drain(queue)));
    }

    @ParameterizedTest(name = "prefetch {0}")
    @ValueSource(ints = {0, 1, 10})
    void browserInATransactionTakesNothing(int prefetch) throws Exception {
        Queue queue = queue();
        send(queue, numbers(0, 30));
        Session session = session(SESSION_TRANSACTED, prefetch(prefetch));
        assertEquals(numbers(0, 30), browse(session, queue, null));
        session.commit();
        assertEquals(numbers(0, 30), drain(queue));
    }
}
