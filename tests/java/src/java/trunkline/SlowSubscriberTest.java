package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.noise;
import static trunkline.support.Messages.receive;

import jakarta.jms.BytesMessage;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker;
import trunkline.support.DedicatedBrokerCase;

/** A subscriber that falls behind by more than the broker's memory. */
class SlowSubscriberTest extends DedicatedBrokerCase {
    private static final int MESSAGES = 600;
    private static final int BODY_BYTES = 256 * 1024;

    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("", "--memory-limit", "128MB");
    }

    @Test
    void stalledSubscriberLosesNothingAndHoldsNobodyUp() throws Exception {
        Topic topic = topic();
        MessageConsumer stalled = consumer(topic, prefetch(2));
        MessageConsumer prompt = consumer(topic);
        Session session = session();
        MessageProducer producer = session.createProducer(topic);
        producer.setDeliveryMode(NON_PERSISTENT);
        byte[] body = noise(BODY_BYTES);
        for (int i = 0; i < MESSAGES; i++) {
            BytesMessage message = session.createBytesMessage();
            message.writeBytes(body);
            message.setIntProperty("number", i);
            producer.send(message);
            assertEquals(i, receive(prompt).getIntProperty("number"));
        }
        for (int i = 0; i < MESSAGES; i++) {
            BytesMessage message = (BytesMessage) receive(stalled);
            assertEquals(i, message.getIntProperty("number"));
            byte[] arrived = new byte[BODY_BYTES];
            message.readBytes(arrived);
            assertArrayEquals(body, arrived);
        }
    }
}
