package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.ActiveMQConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;

/** Local transactions on a running broker. */
class TransactionTest extends BrokerCase {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {PERSISTENT, NON_PERSISTENT})
    void sendsAppearOnCommitAndNeverAfterRollback(int deliveryMode) throws Exception {
        Queue queue = queue();
        Topic topic = topic();
        Map<Destination, MessageConsumer> consumers = Map.of(queue, consumer(queue), topic, consumer(topic));
        Connection connection = connect();
        Session session = session(connection, SESSION_TRANSACTED);
        for (Destination destination : consumers.keySet()) {
            produce(session, destination, deliveryMode, List.of("rolled back"));
        }
        session.rollback();
        for (Destination destination : consumers.keySet()) {
            produce(session, destination, deliveryMode, List.of("a", "b"));
            flush(connection);
            assertNothingLeft(consumers.get(destination), destination);
        }
        session.commit();
        for (Destination destination : consumers.keySet()) {
            expect(consumers.get(destination), "a", "b");
            assertNothingLeft(consumers.get(destination), destination);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"commit", "rollback", "close", "cut"})
    void receivesAndSendsShareOneOutcome(String ending) throws Exception {
        List<Queue> inputs = List.of(queue(), queue());
        List<Queue> outputs = List.of(queue(), queue());
        ActiveMQConnection connection = connect(NO_REDELIVERY_DELAY);
        Session session = session(connection, SESSION_TRANSACTED);
        for (int i = 0; i < 2; i++) {
            send(inputs.get(i), "order");
            expect(session.createConsumer(inputs.get(i)), "order");
            produce(session, outputs.get(i), PERSISTENT, List.of("invoice"));
        }
        flush(connection);
        switch (ending) {
            case "commit" -> session.commit();
            case "rollback" -> session.rollback();
            case "close" -> connection.close();
            default -> cut(connection);
        }
        if (ending.equals("commit") || ending.equals("rollback")) {
            finish(session);
        }
        for (int i = 0; i < 2; i++) {
            if (ending.equals("commit")) {
                assertHolds(inputs.get(i));
                assertHolds(outputs.get(i), "invoice");
            } else {
                boolean flagged =
                        i == 1 || ending.equals("cut") || Difference.EVERY_DELIVERY_IS_FLAGGED_ON_CLOSE.applies();
                expectDeliveries(consumer(inputs.get(i)), flagged ? "order#2" : "order#1");
                assertHolds(outputs.get(i));
            }
        }
    }

    @Test
    void sessionsOfOneConnectionCommitSeparately() throws Exception {
        Queue queue = queue();
        Connection connection = connect();
        List<Session> sessions = new ArrayList<>();
        for (String text : numbers(0, 3)) {
            Session session = session(connection, SESSION_TRANSACTED);
            produce(session, queue, PERSISTENT, List.of(text));
            sessions.add(session);
        }
        sessions.get(2).commit();
        sessions.get(1).rollback();
        assertHolds(queue, "2");
        sessions.get(0).commit();
        assertHolds(queue, "0");
    }

    @Test
    void consumerClosedBeforeTheCommitStillTakesPart() throws Exception {
        Queue queue = queue();
        send(queue, "taken", "left");
        Session session = session(SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(queue);
        expect(consumer, "taken");
        consumer.close();
        session.commit();
        finish(session);
        assertHolds(queue, "left");
    }

    @Test
    void durableSubscriberAcknowledgesOnCommitOnly() throws Exception {
        Topic topic = topic();
        Connection connection = connect(clientId(uniqueName()));
        Session session = session(connection, SESSION_TRANSACTED);
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "ledger");
        send(topic, "committed", "open");
        expect(subscriber, "committed");
        session.commit();
        expect(subscriber, "open");
        finish(session);
        assertEquals(List.of("open"), remaining(session(connection).createDurableSubscriber(topic, "ledger"), topic));
    }
}
