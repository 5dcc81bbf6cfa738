import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.transport.failover.FailoverTransport;

/** Answers each line of its input with one line, for the tests of links between brokers. */
final class StockClient {
    private static final long PATIENCE_MS = 30_000;
    private static final List<ActiveMQConnection> OPEN = new ArrayList<>();

    private StockClient() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            try {
                System.out.println(obey(line.split(" ")));
            } catch (JMSException failure) {
                System.out.println(failure);
            }
        }
    }

    private static String obey(String[] words)
            throws JMSException, InterruptedException, ReflectiveOperationException {
        switch (words[0]) {
            case "connect" -> connect(words[1]);
            case "brokers" -> {
                return OPEN.stream().map(ActiveMQConnection::getBrokerName).sorted().collect(Collectors.joining(" "));
            }
            case "told" -> {
                List<String> lists = new ArrayList<>();
                for (ActiveMQConnection connection : OPEN) {
                    lists.add(told(connection));
                }
                return String.join(" ", lists);
            }
            case "request" -> {
                return request(connect(words[1]), connect(words[2]), words[3], words[4].equals("topic"));
            }
            default -> {
                while (!OPEN.isEmpty()) {
                    OPEN.remove(0).close();
                }
            }
        }
        return "done";
    }

    private static Session connect(String url) throws JMSException {
        ActiveMQConnection connection = (ActiveMQConnection) new ActiveMQConnectionFactory(url).createConnection();
        OPEN.add(connection);
        connection.start();
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    /** The brokers that a failover client has heard of. It has no method that tells. */
    private static String told(ActiveMQConnection connection) throws ReflectiveOperationException {
        Field updated = FailoverTransport.class.getDeclaredField("updated");
        updated.setAccessible(true);
        List<?> uris = (List<?>) updated.get(connection.getTransport().narrow(FailoverTransport.class));
        return uris.stream().map(Object::toString).sorted().collect(Collectors.joining(","));
    }

    /** Asks for the square of 7, and tells the reply, whether it had the request's id, and if it was refused first. */
    private static String request(Session asking, Session serving, String queue, boolean repliesByTopic)
            throws JMSException, InterruptedException {
        MessageConsumer requests = serving.createConsumer(serving.createQueue(queue));
        Destination replyTo = repliesByTopic ? asking.createTemporaryTopic() : asking.createTemporaryQueue();
        MessageConsumer replies = asking.createConsumer(replyTo);
        MapMessage sent = asking.createMapMessage();
        sent.setInt("number", 7);
        sent.setJMSReplyTo(replyTo);
        asking.createProducer(asking.createQueue(queue)).send(sent);

        MapMessage request = (MapMessage) requests.receive(PATIENCE_MS);
        Message reply = serving.createMessage();
        reply.setIntProperty("square", request.getInt("number") * request.getInt("number"));
        reply.setJMSCorrelationID(request.getJMSMessageID());
        // A reply to a topic is lost if it comes before the demand for it.
        Message received = null;
        String refusal = "";
        for (long end = System.currentTimeMillis() + PATIENCE_MS; received == null; ) {
            try {
                serving.createProducer(request.getJMSReplyTo()).send(reply);
                received = replies.receive(repliesByTopic ? 100 : PATIENCE_MS);
            } catch (JMSException early) {
                refusal = " early";
                Thread.sleep(10);
            }
            if (System.currentTimeMillis() > end) {
                return "no reply";
            }
        }
        requests.close();
        boolean correlates = sent.getJMSMessageID().equals(received.getJMSCorrelationID());
        return received.getIntProperty("square") + " " + correlates + refusal;
    }
}
