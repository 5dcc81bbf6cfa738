package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;

/** The ways to send. */
class ProducerTest extends BrokerCase {
    @ParameterizedTest
    @ValueSource(strings = {"jms.alwaysSyncSend=true", "jms.useAsyncSend=true"})
    void sendsArriveInOrderWhateverTheirDeliveryMode(String option) throws Exception {
        Session session = session(option);
        for (int deliveryMode : new int[] {PERSISTENT, NON_PERSISTENT}) {
            Queue queue = queue();
            MessageConsumer consumer = consumer(queue);
            produce(session, queue, deliveryMode, numbers(0, 100));
            expect(consumer, numbers(0, 100));
        }
    }

    @Test
    void closeKeepsEarlierAsynchronousSends() throws Exception {
        Queue queue = queue();
        Connection connection = connect("jms.useAsyncSend=true");
        produce(session(connection), queue, PERSISTENT, numbers(0, 200));
        connection.close();
        assertEquals(numbers(0, 200), drain(queue));
    }

    /** The window holds about four messages, so the producer hangs unless the broker keeps reopening it. */
    @ParameterizedTest(name = "topic {0}, delivery mode {1}, acknowledge mode {2}")
    @CsvSource({"false,1,1", "false,2,1", "true,1,1", "true,2,1", "false,2,0", "true,2,0"})
    void producerWindowIsReopened(boolean toTopic, int deliveryMode, int mode) throws Exception {
        Destination destination = toTopic ? topic() : queue();
        MessageConsumer consumer = consumer(destination);
        Session session = session(mode, "jms.useAsyncSend=true", "jms.producerWindowSize=8192");
        List<String> texts = numbers(0, 100).stream().map(number -> number + "x".repeat(500)).toList();
        produce(session, destination, deliveryMode, texts);
        if (session.getTransacted()) {
            session.commit();
        }
        expect(consumer, texts);
    }

    @Test
    void producerWindowIsReopenedOnATopicThatNobodyHears() throws Exception {
        Topic topic = topic();
        Session session = session("jms.producerWindowSize=4096");
        produce(session, topic, NON_PERSISTENT, numbers(0, 100));
        MessageConsumer consumer = session.createConsumer(topic);
        produce(session, topic, NON_PERSISTENT, List.of("heard"));
        expect(consumer, "heard");
    }

    @Test
    void anonymousProducerReachesAnyDestination() throws Exception {
        Session session = session();
        Queue queue = queue();
        Topic namesake = new ActiveMQTopic(queue.getQueueName());
        MessageConsumer subscriber = consumer(namesake);
        MessageProducer producer = session.createProducer(null);
        producer.send(queue, session.createTextMessage("first"));
        producer.send(namesake, session.createTextMessage("published"));
        producer.send(queue, session.createTextMessage("second"));
        assertEquals(List.of("published"), remaining(subscriber, namesake));
        assertHolds(queue, "first", "second");
    }
}
