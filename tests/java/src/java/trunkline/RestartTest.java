package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Connection;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Difference;

/** What a restart keeps and what it forgets. A restart is slow, so each test checks several things across one. */
class RestartTest extends DedicatedBrokerCase {
    @ParameterizedTest
    @EnumSource(Stop.class)
    void confirmedStateSurvivesAndNothingElse(Stop how) throws Exception {
        List<Check> checks = List.of(
                persistentMessage(),
                priorityOrder(),
                transactions(),
                durableSubscriptions(),
                deadLetter(),
                temporaryQueue(),
                redeliveryFlags(how));
        restart(how);
        assertAll(checks.stream().map(check -> check::run));
    }

    /** The half of a scenario that follows the restart. */
    private interface Check {
        void run() throws Exception;
    }

    private Check persistentMessage() throws JMSException {
        Queue queue = queue();
        Session session = session("jms.useCompression=true", "jms.alwaysSyncSend=true");
        produce(session, queue, NON_PERSISTENT, List.of("fleeting"));
        Message sent = session.createTextMessage("lasting");
        sent.setJMSCorrelationID("correlation");
        sent.setJMSReplyTo(topic());
        sent.setLongProperty("serial", Long.MIN_VALUE);
        session.createProducer(queue).send(sent, PERSISTENT, 4, 3_600_000);
        return () -> {
            MessageConsumer consumer = consumer(queue, "wireFormat.version=10");
            Message received = receive(consumer);
            assertEquals("lasting", text(received));
            assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
            assertEquals(sent.getJMSExpiration(), received.getJMSExpiration());
            assertEquals(sent.getJMSReplyTo(), received.getJMSReplyTo());
            assertEquals("correlation", received.getJMSCorrelationID());
            assertEquals(Long.MIN_VALUE, received.getObjectProperty("serial"));
            assertNothingLeft(consumer, queue);
        };
    }

    private Check priorityOrder() throws JMSException {
        Queue queue = queue();
        Session session = session();
        MessageProducer producer = session.createProducer(queue);
        for (String text : List.of("1a", "9a", "5a", "9b", "1b")) {
            producer.send(session.createTextMessage(text), PERSISTENT, text.charAt(0) - '0', 0);
        }
        return () -> assertHolds(queue, "9a", "9b", "5a", "1a", "1b");
    }

    private Check transactions() throws JMSException {
        Queue input = queue();
        List<Queue> outputs = List.of(queue(), queue());
        send(input, "committed", "open", "untouched");
        Connection connection = connect();
        Session session = session(connection, SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(input);
        for (String text : List.of("committed", "open")) {
            session.commit();
            expect(consumer, text);
            for (Queue output : outputs) {
                produce(session, output, PERSISTENT, List.of(text));
            }
        }
        flush(connection);
        return () -> {
            assertHolds(input, "open", "untouched");
            for (Queue output : outputs) {
                assertHolds(output, "committed");
            }
        };
    }

    private Check durableSubscriptions() throws JMSException {
        Topic topic = topic();
        String client = clientId(uniqueName());
        String selector = "JMSPriority < 5";
        Session session = session(SESSION_TRANSACTED, client);
        session.createDurableSubscriber(topic, "removed").close();
        session.createDurableSubscriber(topic, "selective", selector, false).close();
        MessageConsumer partly = session.createDurableSubscriber(topic, "partly read");
        send(topic, "a", "b");
        expect(partly, "a");
        session.commit();
        session.unsubscribe("removed");
        return () -> {
            Session after = session(client);
            after.createProducer(topic).send(after.createTextMessage("urgent"), PERSISTENT, 5, 0);
            assertThrows(InvalidDestinationException.class, () -> after.unsubscribe("removed"));
            MessageConsumer resumed = after.createDurableSubscriber(topic, "partly read");
            assertEquals(List.of("urgent", "b"), remaining(resumed, topic));
            expect(after.createDurableSubscriber(topic, "selective", selector, false), "a", "b");
        };
    }

    private Check deadLetter() throws Exception {
        Queue queue = queue();
        Queue deadLetters = new ActiveMQQueue("ActiveMQ.DLQ");
        send(queue, "poison");
        Session session = session(SESSION_TRANSACTED, "jms.redeliveryPolicy.maximumRedeliveries=0");
        MessageConsumer consumer = session.createConsumer(queue);
        // For the other clients the broker counts, up to its default.
        for (int left = isClassicClient() ? 1 : 10; left > 0; left--) {
            expect(consumer, "poison");
            session.rollback();
        }
        Await.until("the message is dead", () -> !browse(session(), deadLetters, null).isEmpty());
        finish(session);
        return () -> {
            assertHolds(deadLetters, "poison");
            assertHolds(queue);
        };
    }

    private Check temporaryQueue() throws JMSException {
        Session session = session();
        TemporaryQueue queue = session.createTemporaryQueue();
        produce(session, queue, PERSISTENT, List.of("gone"));
        return () -> {
            ActiveMQConnection connection = connect();
            flush(connection);
            assertTrue(isDeleted(connection, queue));
        };
    }

    private Check redeliveryFlags(Stop how) throws JMSException {
        Queue returned = queue();
        Queue held = queue();
        Queue untouched = queue();
        for (Queue queue : List.of(returned, held, untouched)) {
            send(queue, "m");
        }
        for (int i = 0; i < 2; i++) {
            Session session = session(CLIENT_ACKNOWLEDGE);
            expect(session.createConsumer(returned), "m");
            finish(session);
        }
        expect(session(CLIENT_ACKNOWLEDGE).createConsumer(held), "m");
        return () -> {
            Difference flags = Difference.REDELIVERY_SURVIVES_RESTART;
            expectDeliveries(consumer(untouched), "m#1");
            expectDeliveries(consumer(held), flags.choose("m#2", "m#1"));
            if (how == Stop.SIGTERM) {
                expectDeliveries(consumer(returned), flags.choose("m#3", "m#1"));
            } else {
                // After a crash the count is only a lower bound.
                assertEquals(flags.applies(), receive(consumer(returned)).getJMSRedelivered());
            }
        };
    }
}
