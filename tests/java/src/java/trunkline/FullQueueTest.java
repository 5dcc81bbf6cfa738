package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.Session;
import jakarta.jms.XASession;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQMessageProducer;
import org.apache.activemq.AsyncCallback;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Advisories;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;

/** What each kind of JMS producer meets at a full queue, and what goes on beside it. */
class FullQueueTest extends ExtensionCase {
    private static final List<String> FILLING = List.of("0", "1");

    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                [[policy]]
                match = "block.>"
                max_messages = 2

                [[policy]]
                match = "reject.>"
                max_messages = 2
                when_full = "reject"
                """);
    }

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"synchronous", "windowed", "transacted"})
    void blockedProducerHoldsUpNeitherOtherSendsNorTheAcknowledgementsThatFreeIt(String kind) throws Exception {
        ActiveMQQueue queue = queue("block");
        Advisories full = new Advisories(session(), "FULL", queue);
        ActiveMQConnection connection = kind.equals("windowed")
                ? connect("jms.useAsyncSend=true", "jms.producerWindowSize=1")
                : connect();
        Session session = kind.equals("transacted") ? session(connection, SESSION_TRANSACTED) : session(connection);
        send(queue, FILLING);
        Future<?> sending = Await.inBackground(() -> {
            produce(session, queue, PERSISTENT, numbers(2, 10));
            if (session.getTransacted()) {
                session.commit();
            }
            return null;
        });
        full.next();

        Session beside = session(connection);
        for (String text : numbers(0, 20)) {
            assertEquals(text, text(roundTrip(beside, beside.createTextMessage(text))));
        }
        assertEquals(FILLING, browse(beside, queue, null));
        assertFalse(sending.isDone());
        expect(beside.createConsumer(queue), numbers(0, 10));
        Await.result(sending);
    }

    @Test
    void prepareWaitsForRoomThatAnotherPreparedBranchHolds() throws Exception {
        ActiveMQQueue queue = queue("block");
        Advisories full = new Advisories(session(), "FULL", queue);
        XASession session = xaSession();
        Branch first = Branch.run(session, () -> produce(session, queue, PERSISTENT, FILLING)).prepare();
        Branch second = Branch.run(session, () -> produce(session, queue, "2"));
        Future<?> preparing = Await.inBackground(second::prepare);
        full.next();

        first.through(xaSession()).commit();
        assertEquals(FILLING, browse(session(), queue, null));
        assertFalse(preparing.isDone());
        MessageConsumer consumer = session().createConsumer(queue);
        expect(consumer, FILLING);
        Await.result(preparing);
        second.commit();
        expect(consumer, "2");
    }

    @Test
    void rejectedSendThrowsAndTheProducerGoesOnOnceThereIsRoom() throws Exception {
        ActiveMQQueue queue = queue("reject");
        send(queue, FILLING);
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        JMSException refusal = assertThrows(ResourceAllocationException.class,
                () -> producer.send(session.createTextMessage("refused")));
        assertTrue(refusal.getMessage().contains(queue.getPhysicalName()), refusal.getMessage());

        MessageConsumer consumer = session.createConsumer(queue);
        expect(consumer, FILLING);
        producer.send(session.createTextMessage("accepted"));
        expect(consumer, "accepted");
    }

    @Test
    void rejectedAsynchronousSendReachesItsCallback() throws Exception {
        ActiveMQQueue queue = queue("reject");
        send(queue, FILLING);
        Session session = session();
        BlockingQueue<Object> outcomes = new LinkedBlockingQueue<>();
        ((ActiveMQMessageProducer) session.createProducer(queue)).send(session.createMessage(), new AsyncCallback() {
            @Override
            public void onSuccess() {
                outcomes.add("accepted");
            }

            @Override
            public void onException(JMSException failure) {
                outcomes.add(failure);
            }
        });
        assertInstanceOf(ResourceAllocationException.class, Await.next(outcomes));
    }

    @Test
    void rejectedCommitRollsBackTheWholeTransaction() throws Exception {
        ActiveMQQueue queue = queue("reject");
        Queue in = queue();
        Queue other = queue();
        send(queue, FILLING);
        send(in, "request");
        Session session = session(SESSION_TRANSACTED, NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(in);
        expect(consumer, "request");
        produce(session, other, "rolled back");
        produce(session, queue, "refused");
        assertThrows(JMSException.class, session::commit);

        expect(consumer, "request");
        session.commit();
        finish(session);
        assertHolds(in);
        assertHolds(other);
        assertEquals(FILLING, browse(session(), queue, null));
    }
}
