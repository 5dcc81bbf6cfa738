import java.util.List;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.StreamMessage;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ClientSession;

/** The Java clients' part of a sample of the stored formats, tests/python/formats. It takes a URL and a name. */
final class SampleMessages {
    private SampleMessages() {}

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0];
        String name = arguments[1];
        send(new org.apache.activemq.ActiveMQConnectionFactory("failover:(" + url + ")"), name + ".openwire");
        send(new org.apache.activemq.ActiveMQConnectionFactory(url + "?jms.useCompression=true"), name + ".compressed");
        send(new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url), name + ".core");
        try (ClientSession core = ActiveMQClient.createServerLocator(url).createSessionFactory().createSession()) {
            core.createQueue(QueueConfiguration.of(name + ".bound").setAddress(name + ".address")
                    .setRoutingType(RoutingType.ANYCAST).setFilterString("colour = 'red'").setRingSize(2L));
        }
        System.exit(0);
    }

    private static void send(ConnectionFactory factory, String queue) throws JMSException {
        Connection connection = factory.createConnection();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(new byte[] {0, 1, -1});
        MapMessage map = session.createMapMessage();
        map.setDouble("price", 1.5);
        map.setString("name", "caf\u00e9");
        StreamMessage stream = session.createStreamMessage();
        stream.writeLong(7);
        stream.writeBoolean(true);
        // Core streams this one, so it lies in chunks.
        Message large = session.createTextMessage("large ".repeat(queue.endsWith("core") ? 25_000 : 10));
        MessageProducer producer = session.createProducer(session.createQueue(queue));
        for (Message message : List.of(session.createTextMessage("text \u20ac"), bytes, map, stream, large,
                session.createObjectMessage("object"), session.createMessage())) {
            message.setJMSCorrelationID("correlation");
            message.setJMSReplyTo(session.createTopic("replies"));
            message.setJMSType("type");
            message.setStringProperty("JMSXGroupID", "group");
            for (Object value : List.of(true, (byte) 1, (short) 2, 3, 4L, 5.5f, 6.5, "seven")) {
                message.setObjectProperty("a" + value.getClass().getSimpleName(), value);
            }
            producer.send(message);
        }
        connection.close();
    }
}
