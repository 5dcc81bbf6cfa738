import java.util.HashMap;
import java.util.Map;
import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Reports vehicles that are too fast. It is plain JMS with ActiveMQ's own client, and knows nothing of DDS. */
public final class Speeding {
    private static final String SELECTOR = "speed > 50";
    /** A vehicle is reported again once it has kept to the limit for this long. */
    private static final long PAUSE_MS = 1000;

    public static void main(String[] arguments) {
        try {
            report(new ActiveMQConnectionFactory(arguments[0]).createConnection());
        } catch (JMSException failure) {
            System.out.println("JMS: the connection has ended (" + failure.getMessage() + ")");
        }
    }

    private static void report(Connection connection) throws JMSException {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(session.createTopic("dds.Positions"), SELECTOR);
        connection.start();
        System.out.println("JMS: listening to dds.Positions where " + SELECTOR);

        Map<String, Long> lastSeenMs = new HashMap<>();
        for (Message message; (message = consumer.receive()) != null; ) {
            // The sample's members are properties. The body has all of it, as JSON.
            String vehicle = message.getStringProperty("vehicle");
            Long before = lastSeenMs.put(vehicle, message.getJMSTimestamp());
            if (before == null || message.getJMSTimestamp() - before > PAUSE_MS) {
                System.out.printf("JMS: %s is doing %.0f km/h%n", vehicle, message.getDoubleProperty("speed"));
            }
        }
    }
}
