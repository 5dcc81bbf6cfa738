package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectInAnyOrder;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.Difference;
import trunkline.support.PolicyCase;

/** What a topic keeps for consumers that come later: its retained message, and what its recovery policy allows. */
class RetroactiveTest extends PolicyCase {
    private static final String RETROACTIVE = "consumer.retroactive=true";
    private static final Map<String, Boolean> RETAIN = Map.of("ActiveMQ.Retain", true);
    private static final long RECOVER_AGE_MS = 3000;

    @Test
    void lastRetainedMessageComesFirstAndIsMarked() throws Exception {
        ActiveMQTopic topic = topic();
        MessageConsumer live = consumer(topic);
        send(topic, "replaced", RETAIN);
        send(topic, "retained", RETAIN);
        send(topic, "passing");
        assertFalse(receive(live).getBooleanProperty("ActiveMQ.Retained"));

        MessageConsumer late = consumer(with(topic, RETROACTIVE));
        send(topic, "live");
        Message retained = receive(late);
        assertEquals("retained", text(retained));
        assertTrue(retained.getBooleanProperty("ActiveMQ.Retained"));
        expect(late, "live");
        assertEquals(List.of("retained"), recovered(topic));
    }

    @Test
    void emptyBodyClearsTheRetainedMessage() throws Exception {
        ActiveMQTopic topic = topic();
        send(topic, "retained", RETAIN);
        clear(topic);
        assertEquals(List.of(), recovered(topic));
    }

    @Test
    void ordinaryConsumerGetsNothingOld() throws Exception {
        ActiveMQTopic topic = topic("recover.count");
        send(topic, "retained", RETAIN);
        send(topic, "recoverable");
        assertNothingLeft(consumer(topic), topic);
    }

    @Test
    void wildcardRecoversFromEveryTopicThroughItsSelector() throws Exception {
        String root = uniqueName();
        for (String name : List.of("a", "b", "c")) {
            send(new ActiveMQTopic(root + "." + name), name, Map.of("ActiveMQ.Retain", true, "name", name));
        }
        Session session = session("jms.useRetroactiveConsumer=true");
        MessageConsumer consumer = session.createConsumer(new ActiveMQTopic(root + ".*"), "name <> 'b'");
        expectInAnyOrder(consumer, "a", "c");
        send(new ActiveMQTopic(root + ".a"), "live", Map.of("name", "a"));
        expect(consumer, "live");
    }

    @Test
    void newDurableSubscriptionCanBeRetroactive() throws Exception {
        ActiveMQTopic topic = topic("recover.count");
        send(topic, "old");
        Topic retroactive = (Topic) with(topic, RETROACTIVE);
        MessageConsumer subscriber = session(clientId(uniqueName())).createDurableSubscriber(retroactive, "late");
        assertEquals(List.of("old"), remaining(subscriber, topic));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"recover.last, 9", "recover.count, 7"})
    void policyKeepsTheLastFew(String policy, int firstKept) throws Exception {
        ActiveMQTopic topic = topic(policy);
        send(topic, numbers(0, 10));
        assertEquals(numbers(firstKept, 10), recovered(topic));
    }

    @Test
    void policyKeepsMessagesUntilTheyAreTooOld() throws Exception {
        ActiveMQTopic topic = topic("recover.age");
        long start = System.currentTimeMillis();
        // On a busy machine they may age before they are looked at.
        Await.until("both are recovered", () -> {
            send(topic, "one", "two");
            return Collections.indexOfSubList(recovered(topic), List.of("one", "two")) >= 0;
        });
        Await.until("they are forgotten", () -> !recovered(topic).contains("two"));
        assertTrue(System.currentTimeMillis() - start >= RECOVER_AGE_MS);
    }

    @Test
    void onlyCommittedMessagesAreKept() throws Exception {
        ActiveMQTopic retaining = topic();
        ActiveMQTopic counting = topic("recover.count");
        Session session = session(SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(retaining);
        producer.send(message(session, "committed", RETAIN));
        produce(session, counting, "committed");
        session.commit();
        producer.send(message(session, "rolled back", RETAIN));
        produce(session, counting, "rolled back");
        session.rollback();
        assertEquals(List.of("committed"), recovered(retaining));
        assertEquals(List.of("committed"), recovered(counting));
    }

    @Test
    void keptMessagesSurviveACrash() throws Exception {
        ActiveMQTopic retaining = topic();
        ActiveMQTopic cleared = topic();
        ActiveMQTopic counting = topic("recover.count");
        send(retaining, "replaced", RETAIN);
        send(retaining, "retained", RETAIN);
        send(cleared, "retained", RETAIN);
        clear(cleared);
        send(counting, numbers(0, 10));

        restart(Stop.SIGKILL);
        Difference stored = Difference.RECOVERY_SURVIVES_RESTART;
        assertEquals(stored.choose(List.of("retained"), List.of()), recovered(retaining));
        assertEquals(List.of(), recovered(cleared));
        assertEquals(stored.choose(numbers(7, 10), List.of()), recovered(counting));
    }

    private void clear(Topic topic) throws JMSException {
        Session session = session();
        BytesMessage empty = session.createBytesMessage();
        empty.writeBytes(new byte[0]);
        empty.setBooleanProperty("ActiveMQ.Retain", true);
        session.createProducer(topic).send(empty);
    }

    /** All that a new retroactive consumer gets. The end marker is unique, as a policy may keep earlier ones. */
    private List<String> recovered(ActiveMQTopic topic) throws JMSException {
        Connection connection = connect();
        String marker = uniqueName();
        MessageConsumer consumer = session(connection)
                .createConsumer(with(topic, RETROACTIVE), "marker IS NULL OR marker = '" + marker + "'");
        send(topic, marker, Map.of("marker", marker));
        List<String> texts = new ArrayList<>();
        for (String text; !marker.equals(text = text(receive(consumer))); ) {
            texts.add(text);
        }
        connection.close();
        return texts;
    }
}
