import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TextMessage;

/**
 * A JMS client of the soak, tests/python/soak. It takes a factory's class, a URL and a queue, and answers each line of
 * its input with `ok` and a result, or with `error` and the cause.
 */
final class SoakClient {
    private static final long PATIENCE_MS = 45_000;

    private final ConnectionFactory factory;
    private final String queue;
    private Connection connection;
    private Session sending;
    private Session receiving;
    private MessageProducer producer;
    private MessageConsumer consumer;

    private SoakClient(ConnectionFactory factory, String queue) {
        this.factory = factory;
        this.queue = queue;
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        Object factory = Class.forName(arguments[0]).getConstructor(String.class).newInstance(arguments[1]);
        SoakClient client = new SoakClient((ConnectionFactory) factory, arguments[2]);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            try {
                System.out.println("ok " + client.obey(line.split(" ")));
            } catch (JMSException | RuntimeException failure) {
                System.out.println("error " + failure.toString().replace('\n', ' '));
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private String obey(String[] words) throws JMSException {
        switch (words[0]) {
            case "open" -> open();
            case "echo" -> echo(words[1]);
            case "send" -> producer.send(sending.createTextMessage(words[1]));
            case "receive" -> {
                TextMessage message = (TextMessage) consumer.receive(Long.parseLong(words[1]));
                return message == null ? "" : message.getText();
            }
            case "commit" -> receiving.commit();
            case "close" -> close();
            default -> throw new IllegalArgumentException("there is no command named " + words[0]);
        }
        return "";
    }

    private void open() throws JMSException {
        close();
        connection = factory.createConnection();
        sending = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        receiving = connection.createSession(true, Session.SESSION_TRANSACTED);
        producer = sending.createProducer(sending.createQueue(queue));
        consumer = receiving.createConsumer(receiving.createQueue(queue));
        connection.start();
    }

    /** Through a temporary queue and a selector, which are left for the broker to clear away. */
    private void echo(String text) throws JMSException {
        TemporaryQueue temporary = sending.createTemporaryQueue();
        TextMessage message = sending.createTextMessage(text);
        message.setStringProperty("word", text);
        sending.createProducer(temporary).send(message);
        if (sending.createConsumer(temporary, "word = '" + text + "'").receive(PATIENCE_MS) == null) {
            throw new JMSException("the temporary queue gave nothing");
        }
    }

    private void close() throws JMSException {
        Connection closing = connection;
        connection = null;
        if (closing != null) {
            closing.close();
        }
    }
}
