package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.TransactionRolledBackException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.activemq.ActiveMQConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Relay;

/** Clients on a failover: URL carry on across a restart, with no gap and no repeat. */
class FailoverTest extends DedicatedBrokerCase {
    private static final int STREAM_MESSAGES = 600;

    @ParameterizedTest
    @EnumSource(Stop.class)
    void streamCarriesOn(Stop how) throws Exception {
        Queue consumed = queue();
        Queue stored = queue();
        MessageConsumer consumer = session(failover(broker.url())).createConsumer(consumed);
        Session session = session(failover(broker.url()));
        MessageProducer producer = session.createProducer(null);
        AtomicBoolean restarted = new AtomicBoolean();
        Future<Integer> sent = Await.inBackground(() -> {
            int count = 0;
            for (int afterRestart = 0; afterRestart < STREAM_MESSAGES / 2; afterRestart += restarted.get() ? 1 : 0) {
                producer.send(consumed, session.createTextMessage("" + count));
                producer.send(stored, session.createTextMessage("" + count++));
            }
            return count;
        });
        List<String> received = texts(receive(consumer, STREAM_MESSAGES / 2));
        restart(how);
        restarted.set(true);

        List<String> expected = numbers(0, Await.result(sent));
        received.addAll(remaining(consumer, consumed));
        assertEquals(expected, received);
        // A failover consumer hides repeats itself. A plain one shows whether the broker stored any.
        assertEquals(expected, drain(stored));
    }

    @Test
    void openTransactionsCarryOn() throws Exception {
        Queue produced = queue();
        Connection producing = failover(broker.url());
        Session producerSession = session(producing, SESSION_TRANSACTED);
        MessageProducer producer = producerSession.createProducer(produced);
        producer.send(producerSession.createTextMessage("before"));
        flush(producing);

        Queue input = queue();
        Queue output = queue();
        send(input, numbers(0, 3));
        Session mover = session(failover(broker.url()), SESSION_TRANSACTED);
        MessageConsumer consumer = mover.createConsumer(input);
        produce(mover, output, PERSISTENT, texts(receive(consumer, 3)));

        restart(Stop.SIGKILL);

        producer.send(producerSession.createTextMessage("after"));
        producerSession.commit();
        assertHolds(produced, "before", "after");
        try {
            mover.commit();
        } catch (TransactionRolledBackException inDoubt) {
            // The client gives up on its own unless it has seen its messages dispatched again.
            produce(mover, output, PERSISTENT, texts(receive(consumer, 3)));
            mover.commit();
        }
        finish(mover);
        assertHolds(output, "0", "1", "2");
        assertHolds(input);
    }

    /** The producer's closing is not replayed as it was sent, which must not be taken for a lost acknowledgement. */
    @Test
    void transactionOfAClosedProducerCommits() throws Exception {
        Queue queue = queue();
        Connection connection = failover(broker.url());
        Session session = session(connection, SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(queue);
        MessageProducer producer = session.createProducer(queue);
        producer.send(session.createTextMessage("kept"));
        producer.close();

        restart(Stop.SIGKILL);

        session.commit();
        expect(consumer, "kept");
    }

    @Test
    void subscriptionsTemporaryQueuesAndPullsAreRestored() throws Exception {
        Topic topic = topic();
        Queue pulled = queue();
        Connection connection = failover(broker.url(), clientId(uniqueName()), "jms.prefetchPolicy.queuePrefetch=0");
        Session session = session(connection);
        MessageConsumer durable = session.createDurableSubscriber(topic, "restored");
        MessageConsumer plain = session.createConsumer(topic);
        Queue temporary = session.createTemporaryQueue();
        MessageConsumer replies = session.createConsumer(temporary);
        Future<Message> pull = Await.inBackground(session(connection).createConsumer(pulled)::receive);
        send(topic, "before");
        expect(plain, "before");

        restart(Stop.SIGKILL);
        flush(connection);

        send(topic, "after");
        send(pulled, "pulled");
        produce(session("jms.watchTopicAdvisories=false"), temporary, PERSISTENT, List.of("reply"));
        expect(durable, "before", "after");
        expect(plain, "after");
        expect(replies, "reply");
        assertEquals("pulled", text(Await.result(pull)));
    }

    /** The broker's confirmation is lost, so the client sends again what a consumer has already taken. */
    @ParameterizedTest(name = "broker killed {0}")
    @ValueSource(booleans = {false, true})
    void resentMessageIsDroppedEvenAfterItWasConsumed(boolean killed) throws Exception {
        Queue queue = queue();
        Relay relay = closeAfterTest(new Relay(broker));
        Session session = session(failover(relay.url()));
        MessageProducer producer = session.createProducer(queue);
        relay.loseReplies();
        Future<Object> sends = Await.inBackground(() -> {
            producer.send(session.createTextMessage("once"));
            producer.send(session.createTextMessage("next"));
            return null;
        });
        Session taker = session(SESSION_TRANSACTED);
        expect(taker.createConsumer(queue), "once");
        taker.commit();
        finish(taker);

        if (killed) {
            restart(Stop.SIGKILL);
        } else {
            relay.cut();
        }
        Await.result(sends);
        assertHolds(queue, "next");
    }

    private ActiveMQConnection failover(String url, String... options) throws JMSException {
        List<String> all = new ArrayList<>(List.of("maxReconnectDelay=100", NO_REDELIVERY_DELAY));
        all.addAll(List.of(options));
        ActiveMQConnection connection = open("failover:(" + url + ")", all.toArray(String[]::new));
        connection.start();
        return connection;
    }
}
