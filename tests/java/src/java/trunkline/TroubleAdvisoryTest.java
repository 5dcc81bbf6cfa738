package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ConsumerInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Advisories;
import trunkline.support.Await;
import trunkline.support.Difference;
import trunkline.support.PolicyCase;

/** Advisories about expired and dead-lettered messages, slow consumers and full destinations. */
class TroubleAdvisoryTest extends PolicyCase {
    @Test
    void expiryIsAnnouncedWithTheMessage() throws Exception {
        ActiveMQQueue queue = queue("dead.own");
        Session session = session();
        Advisories advisories = new Advisories(session, "Expired", queue);
        Message sent = message(session, "stale", Map.of("own", 42));
        session.createProducer(queue).send(sent, PERSISTENT, 4, 500);
        ActiveMQMessage advisory = advisories.next();
        assertEquals(sent.getJMSMessageID(), advisory.getStringProperty("orignalMessageId"));
        assertCarries(advisory, sent);
    }

    @Test
    void deadLetterIsAnnouncedWithTheMessage() throws Exception {
        ActiveMQQueue queue = queue();
        Advisories advisories = new Advisories(session(), "MessageDLQd", queue);
        Message sent = send(queue, "poison", Map.of("own", 42));
        reject(queue);
        assertCarries(advisories.next(), sent);
    }

    @Test
    void lateListenerHearsOfNoEarlierDeadLetter() throws Exception {
        ActiveMQQueue queue = queue();
        send(queue, "early");
        reject(queue);
        Advisories advisories = new Advisories(session(), "MessageDLQd", queue);
        Message late = send(queue, "late", Map.of("own", 42));
        reject(queue);
        assertCarries(advisories.next(), late);
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void slowConsumerIsNamed(boolean onTopic) throws Exception {
        assumeTrue(onTopic || Difference.SLOW_QUEUE_CONSUMER_IS_ANNOUNCED.applies());
        ActiveMQDestination destination = onTopic ? topic("slow") : queue("slow");
        Advisories advisories = new Advisories(session(), "SlowConsumer", destination);
        ActiveMQMessageConsumer stalled = (ActiveMQMessageConsumer) consumer(destination, prefetch(5));
        Session session = session(SESSION_TRANSACTED);
        produce(session, destination, PERSISTENT, numbers(0, 2000));
        session.commit();
        ActiveMQMessage advisory = advisories.next();
        assertEquals(stalled.getConsumerId().toString(), advisory.getStringProperty("consumerId"));
        ConsumerInfo info = assertInstanceOf(ConsumerInfo.class, advisory.getDataStructure());
        assertEquals(stalled.getConsumerId(), info.getConsumerId());
    }

    @Test
    void fullQueueIsAnnouncedAndItsProducerGoesOnOnceItIsDrained() throws Exception {
        ActiveMQQueue queue = queue("full");
        Advisories advisories = new Advisories(session(), "FULL", queue);
        List<String> texts = numbers(0, 20).stream().map(number -> number + "x".repeat(10_000)).toList();
        // Without keep-alives, only the room itself can wake the producer's connection.
        Session session = session("wireFormat.maxInactivityDuration=0");
        Future<?> sending = Await.inBackground(() -> {
            produce(session, queue, PERSISTENT, texts);
            return null;
        });
        advisories.next();
        assertFalse(sending.isDone());
        expect(consumer(queue), texts);
        Await.result(sending);
    }

    private static void assertCarries(ActiveMQMessage advisory, Message sent) throws JMSException {
        Message carried = assertInstanceOf(Message.class, advisory.getDataStructure());
        assertEquals(sent.getJMSMessageID(), carried.getJMSMessageID());
        assertEquals(42, carried.getObjectProperty("own"));
    }
}
