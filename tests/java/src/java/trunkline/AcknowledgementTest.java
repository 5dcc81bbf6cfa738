package trunkline;

import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.apache.activemq.ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.deliveries;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.ActiveMQConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;

/** What each acknowledgement mode removes, and the exact flag and count on what comes back. */
class AcknowledgementTest extends BrokerCase {
    @ParameterizedTest(name = "acknowledge mode {0}, optimised {1}")
    @CsvSource({"1,false", "1,true", "3,false"})
    void automaticModesRemoveExactlyWhatWasReceived(int mode, boolean optimised) throws Exception {
        Queue queue = queueOf(numbers(0, 60));
        Session session = session(mode, prefetch(10), "jms.optimizeAcknowledge=" + optimised);
        expect(session.createConsumer(queue), numbers(0, 57));
        finish(session);
        assertRedelivers(queue, "57#1", "58#1", "59#1");
    }

    @Test
    void listenerAcknowledgesAsItGoes() throws Exception {
        Queue queue = queueOf(numbers(0, 20));
        Session session = session(prefetch(2));
        BlockingQueue<Message> handled = new LinkedBlockingQueue<>();
        session.createConsumer(queue).setMessageListener(handled::add);
        for (String text : numbers(0, 20)) {
            assertEquals(text, text(Await.next(handled)));
        }
        Session browser = session();
        Await.until("all are acknowledged", () -> browse(browser, queue, null).isEmpty());
    }

    @Test
    void clientAcknowledgementCoversAllReceivedSoFar() throws Exception {
        Queue queue = queueOf(numbers(0, 5));
        Session session = session(CLIENT_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(queue);
        receive(consumer, 2).get(0).acknowledge();
        expect(consumer, "2");
        finish(session);
        assertRedelivers(queue, "2#2", "3#1", "4#1");
    }

    @Test
    void acknowledgedRangeSparesAnotherConsumersMessages() throws Exception {
        Queue queue = queue();
        Session acknowledging = session(CLIENT_ACKNOWLEDGE);
        MessageConsumer acknowledger = ready(acknowledging, acknowledging.createConsumer(queue));
        Session holding = session(CLIENT_ACKNOWLEDGE);
        MessageConsumer holder = ready(holding, holding.createConsumer(queue));
        send(queue, numbers(0, 6));
        List<String> held = texts(receive(holder, 3));
        receive(acknowledger, 3).get(2).acknowledge();
        finish(acknowledging);
        finish(holding);
        assertEquals(held, drain(queue));
    }

    @Test
    void individualAcknowledgementRemovesOneMessage() throws Exception {
        Queue queue = queueOf(numbers(0, 5));
        Session session = session(INDIVIDUAL_ACKNOWLEDGE);
        List<Message> received = receive(session.createConsumer(queue), 4);
        received.get(3).acknowledge();
        received.get(1).acknowledge();
        finish(session);
        int count = Difference.EVERY_DELIVERY_IS_FLAGGED_ON_CLOSE.choose(2, 1);
        assertRedelivers(queue, "0#" + count, "2#" + count, "4#1");
    }

    @Test
    void closeWithoutReceivingCountsNoDelivery() throws Exception {
        Queue queue = queue();
        MessageConsumer consumer = consumer(queue);
        send(queue, "a", "b");
        consumer.close();
        assertRedelivers(queue, "a#1", "b#1");
    }

    @ParameterizedTest(name = "acknowledge mode {0}")
    @ValueSource(ints = {CLIENT_ACKNOWLEDGE, INDIVIDUAL_ACKNOWLEDGE, SESSION_TRANSACTED})
    void eachCloseCountsOneDelivery(int mode) throws Exception {
        Queue queue = queueOf(numbers(0, 3));
        for (int count = 1; count <= 3; count++) {
            Connection connection = connect();
            expectDeliveries(session(connection, mode).createConsumer(queue), "0#" + count, "1#" + count);
            connection.close();
        }
        assertRedelivers(queue, "0#4", "1#4", "2#1");
    }

    @Test
    void returnedMessagesGoToTheFront() throws Exception {
        Queue queue = queueOf(numbers(0, 6));
        Session session = session(CLIENT_ACKNOWLEDGE, prefetch(2));
        expect(session.createConsumer(queue), "0");
        finish(session);
        List<String> seen = deliveries(consumer(queue), 6);
        assertEquals(
                List.of("0#2", "1#1", "2#1", "3#1", "4#1", "5#1"),
                Difference.RETURNED_MESSAGES_GO_FIRST.choose(seen, seen.stream().sorted().toList()));
    }

    @Test
    void recoverReplaysWhatIsUnacknowledged() throws Exception {
        Queue queue = queueOf(numbers(0, 4));
        Session session = session(CLIENT_ACKNOWLEDGE, NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queue);
        receive(consumer).acknowledge();
        expectDeliveries(consumer, "1#1", "2#1");
        session.recover();
        expectDeliveries(consumer, "1#2", "2#2");
        receive(consumer).acknowledge();
        finish(session);
        assertHolds(queue);
    }

    /** The client replays a rollback from its own buffer, so the broker has made just one delivery. */
    @Test
    void rollbacksAreCountedByTheClientAlone() throws Exception {
        Queue queue = queueOf(numbers(0, 2));
        Session session = session(SESSION_TRANSACTED, NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queue);
        for (int count = 1; count <= 3; count++) {
            expectDeliveries(consumer, "0#" + count);
            session.rollback();
        }
        finish(session);
        assertRedelivers(queue, "0#2", "1#1");
    }

    @ParameterizedTest(name = "acknowledge mode {0}")
    @ValueSource(ints = {CLIENT_ACKNOWLEDGE, INDIVIDUAL_ACKNOWLEDGE, SESSION_TRANSACTED})
    void lostConnectionCountsAllThatItHeld(int mode) throws Exception {
        Queue queue = queueOf(numbers(0, 3));
        ActiveMQConnection connection = connect();
        expect(session(connection, mode).createConsumer(queue), "0");
        flush(connection);
        cut(connection);
        assertRedelivers(queue, "0#2", "1#2", "2#2");
    }

    @Test
    void lostConnectionKeepsItsAcknowledgements() throws Exception {
        Queue queue = queueOf(numbers(0, 3));
        ActiveMQConnection connection = connect();
        expect(session(connection).createConsumer(queue), "0");
        flush(connection);
        cut(connection);
        assertRedelivers(queue, "1#2", "2#2");
    }

    private Queue queueOf(List<String> texts) throws JMSException {
        Queue queue = queue();
        send(queue, texts);
        return queue;
    }

    private void assertRedelivers(Queue queue, String... deliveries) throws JMSException {
        MessageConsumer consumer = consumer(queue);
        expectDeliveries(consumer, deliveries);
        assertNothingLeft(consumer, queue);
    }
}
