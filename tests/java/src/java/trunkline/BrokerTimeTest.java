package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** The times at which a message entered and left the broker. */
class BrokerTimeTest extends DedicatedBrokerCase {
    private static final String IN = "JMSActiveMQBrokerInTime";
    private static final String OUT = "JMSActiveMQBrokerOutTime";

    @ParameterizedTest(name = "crash in between {0}")
    @ValueSource(booleans = {false, true})
    void timesAreThoseOfTheSendAndOfTheDelivery(boolean crash) throws Exception {
        Queue queue = queue();
        long beforeSend = System.currentTimeMillis();
        send(queue, "timed");
        long afterSend = System.currentTimeMillis();
        if (crash) {
            restart(Stop.SIGKILL);
        }
        Await.until("the clock has moved on", () -> System.currentTimeMillis() > afterSend + 50);
        long beforeDelivery = System.currentTimeMillis();
        Message message = receive(consumer(queue));
        assertBetween(beforeSend, message.getLongProperty(IN), afterSend);
        assertBetween(beforeDelivery, message.getLongProperty(OUT), System.currentTimeMillis());
    }

    @Test
    void transactedTopicMessageHasBoth() throws Exception {
        Topic topic = topic();
        MessageConsumer subscriber = consumer(topic);
        Session session = session(SESSION_TRANSACTED);
        long start = System.currentTimeMillis();
        produce(session, topic, NON_PERSISTENT, List.of("timed"));
        session.commit();
        Message message = receive(subscriber);
        assertBetween(start, message.getLongProperty(IN), message.getLongProperty(OUT));
        assertBetween(start, message.getLongProperty(OUT), System.currentTimeMillis());
    }

    private static void assertBetween(long earliest, long time, long latest) {
        assertTrue(earliest <= time && time <= latest, time + " is outside " + earliest + ".." + latest);
    }
}
