package trunkline.amqp;

import static org.junit.jupiter.api.Assertions.assertNotNull;

import jakarta.jms.Destination;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.apache.qpid.jms.JmsQueue;
import org.apache.qpid.jms.JmsTopic;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import trunkline.support.Await;
import trunkline.support.Broker;

/** A test with a fresh queue and topic, whose Qpid JMS contexts are closed after it. */
abstract class QpidCase {
    final String name = UUID.randomUUID().toString();
    final Queue queue = new JmsQueue("q." + name);
    final Topic topic = new JmsTopic("t." + name);
    Broker broker;
    JMSContext context;
    private final List<JMSContext> contexts = new ArrayList<>();

    static String url(Broker broker, String options) {
        return "amqp://" + broker.address() + ":5672" + (options.isEmpty() ? "" : "?" + options);
    }

    Broker chooseBroker() throws Exception {
        return Broker.shared();
    }

    @BeforeEach
    void connectFirst() throws Exception {
        broker = chooseBroker();
        context = connect("");
    }

    @AfterEach
    void disconnect() {
        for (JMSContext each : contexts) {
            try {
                each.close();
            } catch (JMSRuntimeException lost) {
                // Some tests kill the broker under their connections.
            }
        }
        broker.assertHealthy();
    }

    JMSContext connect(String options) {
        return connect(options, JMSContext.AUTO_ACKNOWLEDGE);
    }

    JMSContext connect(String options, int mode) {
        contexts.add(new JmsConnectionFactory(url(broker, options)).createContext("ann", "secret", mode));
        return contexts.get(contexts.size() - 1);
    }

    JMSContext connectAs(String clientId) {
        return connect("jms.clientID=" + clientId);
    }

    void send(Destination destination, String... bodies) {
        for (String body : bodies) {
            context.createProducer().send(destination, body);
        }
    }

    static Message next(JMSConsumer consumer) {
        Message message = consumer.receive(Await.PATIENCE_MS);
        assertNotNull(message, "nothing arrived");
        return message;
    }

    /** The next messages, each as its text and, from the second delivery on, its delivery count: {@code a#2}. */
    static List<String> take(JMSConsumer consumer, int count) throws JMSException {
        List<String> found = new ArrayList<>();
        while (found.size() < count) {
            found.add(describe(next(consumer)));
        }
        return found;
    }

    /** All that there is now. Qpid JMS drains the link before it says that nothing is left. */
    static List<String> takeAll(JMSConsumer consumer) throws JMSException {
        List<String> found = new ArrayList<>();
        for (Message message = consumer.receiveNoWait(); message != null; message = consumer.receiveNoWait()) {
            found.add(describe(message));
        }
        return found;
    }

    private static String describe(Message message) throws JMSException {
        int deliveries = message.getIntProperty("JMSXDeliveryCount");
        return message.getBody(String.class) + (deliveries > 1 ? "#" + deliveries : "");
    }
}
