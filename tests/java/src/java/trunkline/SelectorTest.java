package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;

/** JMS selectors, as the broker evaluates them. */
class SelectorTest extends BrokerCase {
    private Queue samples;

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/selectors.csv", delimiter = '|')
    void selects(String selector, String expected) throws Exception {
        if (samples == null) {
            samples = queue();
            sendSamples(samples);
        }
        assertEquals(expected == null ? "" : expected, String.join("", browse(session(), samples, selector)));
    }

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/selector-extensions.csv", delimiter = '|')
    void selectsByExtensions(String selector, String expected) throws Exception {
        selects(selector, expected);
    }

    @Test
    void queueConsumersTakeOnlyTheirOwnAndLeaveTheRest() throws Exception {
        Queue queue = queue();
        Session session = session();
        MessageConsumer early = session.createConsumer(queue, "colour = 'blue'");
        sendSamples(queue);
        expect(early, "b");
        expect(session.createConsumer(queue, "colour IS NULL"), "c");
        finish(session);
        assertHolds(queue, "a");
    }

    @Test
    void topicSubscribersEachApplyTheirOwn() throws Exception {
        Topic topic = topic();
        MessageConsumer notRed = session().createConsumer(topic, "colour <> 'red' OR colour IS NULL");
        MessageConsumer notBlue = session().createConsumer(topic, "colour <> 'blue' OR colour IS NULL");
        sendSamples(topic);
        expect(notRed, "b", "c");
        expect(notBlue, "a", "c");
    }

    @Test
    void consumerFindsItsMessageBehindADeepBacklog() throws Exception {
        Queue queue = queue();
        Session session = session(SESSION_TRANSACTED);
        produce(session, queue, PERSISTENT, numbers(0, Difference.SELECTORS_SEE_THE_WHOLE_QUEUE.choose(5000, 150)));
        session.commit();
        sendSamples(queue);
        expect(session().createConsumer(queue, "colour = 'blue'"), "b");
    }

    private void sendSamples(Destination to) throws JMSException {
        Session session = session();
        MessageProducer producer = session.createProducer(to);
        Message a = message(session, "a", Map.of(
                "colour", "red", "size", 10, "weight", 2.5, "serial", 9007199254740993L, "urgent", true,
                "note", "it's 100%", "digits", "10", "tiny", (byte) 1, "small", (short) 300, "ratio", 0.5f));
        a.setJMSType("order");
        producer.send(a, PERSISTENT, 7, 0);
        Message b = message(session, "b", Map.of(
                "colour", "blue", "size", 25, "weight", 99.0, "serial", 9007199254740992L, "urgent", false,
                "note", "größe_1", "JMSXGroupID", "group"));
        b.setJMSCorrelationID("request-7");
        producer.send(b);
        producer.send(message(session, "c", Map.of()));
    }
}
