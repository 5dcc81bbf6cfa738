package trunkline.amqp;

import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.JMSContext;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker;

class CrashTest extends QpidCase {
    private static Broker own;

    @BeforeAll
    static void startBroker() throws Exception {
        own = Broker.dedicated();
    }

    @AfterAll
    static void stopBroker() {
        own.close();
    }

    @Override
    Broker chooseBroker() {
        return own;
    }

    @Test
    void onlyCommittedWorkSurvives() throws Exception {
        send(queue, "consumed", "held");
        JMSContext transacted = connect("jms.prefetchPolicy.all=0", JMSContext.SESSION_TRANSACTED);
        var consumer = transacted.createConsumer(queue);
        for (String body : List.of("committed", "open")) {
            transacted.commit();
            next(consumer);
            transacted.createProducer().send(queue, body);
        }
        broker.restart(Broker.Stop.SIGKILL);
        assertEquals(List.of("held#2", "committed"), takeAll(connect("").createConsumer(queue)));
    }

    @Test
    void subscriptionsAndDelayedMessagesSurvive() throws Exception {
        context.createSharedDurableConsumer(topic, name).close();
        send(topic, "now");
        context.createProducer().setDeliveryDelay(1500).send(topic, "later");
        broker.restart(Broker.Stop.SIGKILL);
        assertEquals(List.of("now", "later"), take(connect("").createSharedDurableConsumer(topic, name), 2));
    }
}
