package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Difference;

/** Message groups. In these tests a message's group is the first letter of its text. */
class MessageGroupTest extends DedicatedBrokerCase {
    private ActiveMQQueue queue;

    @BeforeEach
    void chooseQueue() {
        queue = queue();
    }

    @Test
    void eachGroupStaysWithOneConsumerInOrder() throws Exception {
        MessageConsumer one = consumer(queue);
        MessageConsumer other = consumer(queue);
        sendGrouped(List.of("a1", "b1", "b2", "b3", "a2", "a3"));
        assertEquals(Set.of(List.of(first("a1"), "a2", "a3"), List.of(first("b1"), "b2", "b3")),
                Set.of(marked(one, 3), marked(other, 3)));
    }

    @Test
    void groupPassesOnWithItsUncommittedMessagesWhenItsOwnerCloses() throws Exception {
        Session session = session(SESSION_TRANSACTED, NO_REDELIVERY_DELAY);
        MessageConsumer owner = session.createConsumer(queue);
        sendGrouped(List.of("a1"));
        expect(owner, "a1");
        session.commit();
        MessageConsumer heir = consumer(queue);
        sendGrouped(List.of("a2", "a3"));
        expect(owner, "a2");
        session.rollback();
        expect(owner, "a2", "a3");
        finish(session);
        assertEquals(List.of(first("a2"), "a3"), marked(heir, 2));
    }

    @Test
    void negativeSequenceClosesTheGroup() throws Exception {
        MessageConsumer owner = consumer(queue);
        sendGrouped(List.of("a1"));
        expect(owner, "a1");
        MessageConsumer preferred = consumer(with(queue, "consumer.priority=5"));
        sendGrouped(List.of("a2"));
        expect(owner, "a2");
        send(queue, "a3", Map.of("JMSXGroupID", "a", "JMSXGroupSeq", -1));
        expect(owner, "a3");
        sendGrouped(List.of("a4"));
        assertEquals(List.of(first("a4")), marked(preferred, 1));
    }

    @Test
    void busyOwnerBlocksNoOtherGroup() throws Exception {
        MessageConsumer busy = consumer(queue, prefetch(1));
        List<String> backlog = numbers(0, Difference.BUSY_GROUP_BLOCKS_NO_OTHER.choose(3000, 100)).stream()
                .map(number -> "a" + number).toList();
        sendGrouped(backlog);
        Await.until("the group has its owner", () -> bufferedCount(busy) == 1);
        MessageConsumer free = consumer(queue);
        sendGrouped(List.of("b1", "b2"));
        send(queue, "ungrouped");
        expect(free, "b1", "b2", "ungrouped");
        expect(busy, backlog.subList(0, 50));
    }

    @Test
    void groupsSurviveACrash() throws Exception {
        sendGrouped(List.of("a1", "a2", "a3", "b1"));
        restart(Stop.SIGKILL);
        MessageConsumer owner = consumer(queue, prefetch(1));
        Await.until("the group has its owner", () -> bufferedCount(owner) == 1);
        assertEquals(List.of(first("b1")), marked(consumer(queue), 1));
        assertEquals(List.of(first("a1"), "a2", "a3"), marked(owner, 3));
    }

    private void sendGrouped(List<String> texts) throws JMSException {
        Session session = session(SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        for (String text : texts) {
            producer.send(message(session, text, Map.of("JMSXGroupID", text.substring(0, 1))));
        }
        session.commit();
    }

    /** Only OpenWire marks the first of a group. */
    private static String first(String text) {
        return isClassicClient() ? text + " first" : text;
    }

    private static List<String> marked(MessageConsumer consumer, int count) throws JMSException {
        List<String> seen = new ArrayList<>();
        for (Message message : receive(consumer, count)) {
            seen.add(text(message) + (message.getBooleanProperty("JMSXGroupFirstForConsumer") ? " first" : ""));
        }
        return seen;
    }
}
