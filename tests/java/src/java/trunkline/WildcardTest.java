package trunkline;

import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectInAnyOrder;
import static trunkline.support.Messages.receive;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Consumers whose destination is a pattern. */
class WildcardTest extends DedicatedBrokerCase {
    private static final List<String> NAMES = List.of("a", "ab", "a.b", "a.c", "a.b.c", "x.b");

    private String root;

    @BeforeEach
    void chooseRoot() {
        root = uniqueName() + ".";
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "*, a ab", "a.*, a.b a.c", "*.b, a.b x.b", "a.*.c, a.b.c", "a.>, a a.b a.c a.b.c", "*.b.>, a.b a.b.c x.b"
    })
    void patternMatchesBySegment(String pattern, String matching) throws Exception {
        String[] matches = matching.split(" ");
        MessageConsumer subscriber = consumer(topicAt(pattern));
        Session session = session();
        MessageConsumer consumer = session.createConsumer(queueAt(pattern));
        for (String name : NAMES) {
            send(topicAt(name), name);
            send(queueAt(name), name);
        }
        assertEquals(List.of(matches), remaining(subscriber, topicAt(matches[0])));
        expectInAnyOrder(consumer, matches);
        finish(session);
        for (String name : NAMES) {
            assertEquals(List.of(matches).contains(name) ? List.of() : List.of(name), drain(queueAt(name)));
        }
    }

    @Test
    void consumerServesExistingAndLaterQueuesUnderTheirOwnNames() throws Exception {
        send(queueAt("existing"), "old");
        MessageConsumer consumer = consumer(queueAt("*"));
        assertEquals(queueAt("existing"), receive(consumer).getJMSDestination());
        send(queueAt("later"), "new");
        assertEquals(queueAt("later"), receive(consumer).getJMSDestination());
    }

    @Test
    void prefetchSpansAllTheQueues() throws Exception {
        Session session = session(CLIENT_ACKNOWLEDGE, prefetch(1));
        MessageConsumer wildcard = session.createConsumer(queueAt("*"));
        send(queueAt("a"), "held");
        Await.until("the window is full", () -> ((ActiveMQMessageConsumer) wildcard).getMessageSize() == 1);
        send(queueAt("b"), "free");
        expect(consumer(queueAt("b")), "free");
    }

    @Test
    void selectorAppliesToEveryQueue() throws Exception {
        Session session = session();
        MessageConsumer consumer = session.createConsumer(queueAt("*"), "wanted");
        send(queueAt("a"), "left");
        send(queueAt("a"), "a", Map.of("wanted", true));
        send(queueAt("b"), "b", Map.of("wanted", true));
        expectInAnyOrder(consumer, "a", "b");
        finish(session);
        assertHolds(queueAt("a"), "left");
    }

    @Test
    void transactionSettlesEachMessageInItsOwnQueueAcrossACrash() throws Exception {
        send(queueAt("a"), "a1");
        send(queueAt("b"), "b1");
        Session session = session(SESSION_TRANSACTED, NO_REDELIVERY_DELAY);
        MessageConsumer consumer = session.createConsumer(queueAt(">"));
        expectInAnyOrder(consumer, "a1", "b1");
        session.rollback();
        expectInAnyOrder(consumer, "a1", "b1");
        session.commit();
        send(queueAt("a"), "a2");
        send(queueAt("b"), "b2");
        expectInAnyOrder(consumer, "a2", "b2");

        restart(Stop.SIGKILL);
        assertHolds(queueAt("a"), "a2");
        assertHolds(queueAt("b"), "b2");
    }

    @Test
    void durableSubscriptionCollectsFromNewTopicsAcrossACrash() throws Exception {
        String client = clientId(uniqueName());
        Session session = session(client);
        session.createDurableSubscriber(topicAt("in.>"), "all");
        finish(session);
        send(topicAt("in.a"), "before");
        send(topicAt("out.a"), "unmatched");

        restart(Stop.SIGKILL);
        send(topicAt("in.b.c"), "after");
        MessageConsumer subscriber = session(client).createDurableSubscriber(topicAt("in.>"), "all");
        expectInAnyOrder(subscriber, "before", "after");
        assertNothingLeft(subscriber, topicAt("in.a"));
    }

    private ActiveMQQueue queueAt(String name) {
        return new ActiveMQQueue(root + name);
    }

    private ActiveMQTopic topicAt(String name) {
        return new ActiveMQTopic(root + name);
    }
}
