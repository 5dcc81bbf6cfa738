import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQSession;

/** Artemis's own client, for the tests of the drain. Each line of input is VERB URL NAME..., and gets one in answer. */
final class CoreClient {
    private static final long PATIENCE_MS = 30_000;

    private CoreClient() {}

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            try (Connection connection = new ActiveMQConnectionFactory(words[1]).createConnection()) {
                if (words[0].equals("durable")) {
                    connection.setClientID(words[2]);
                }
                connection.start();
                Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
                List<String> answer = obey(words, session);
                session.commit();
                System.out.println(String.join("\t", answer));
            } catch (JMSException failure) {
                System.out.println(failure);
            }
        }
    }

    private static List<String> obey(String[] words, Session session) throws Exception {
        String name = words[2];
        int count = words.length > 3 ? Integer.parseInt(words[3]) : 0;
        List<String> answer = new ArrayList<>();
        ClientSession core = ((ActiveMQSession) session).getCoreSession();
        switch (words[0]) {
            case "fill", "publish", "delay", "postpone" -> {
                boolean isTopic = words[0].startsWith("p");
                MessageProducer producer =
                        session.createProducer(isTopic ? session.createTopic(name) : session.createQueue(name));
                producer.setDeliveryDelay(words.length > 4 ? Long.parseLong(words[4]) : 0);
                for (int number = 0; number < count; number++) {
                    Message message = session.createTextMessage("m" + number);
                    message.setIntProperty("n", number);
                    producer.send(message);
                }
            }
            case "assort" -> {
                MessageProducer producer = session.createProducer(session.createQueue(name));
                for (Message message : assortment(session)) {
                    int mode = answer.size() == 1 ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT;
                    producer.send(message, mode, 7, 3_600_000);
                    answer.add(describe(message));
                }
            }
            case "bind" -> core.createQueue(QueueConfiguration.of(name + ".queue")
                    .setAddress(name).setRoutingType(RoutingType.ANYCAST).setFilterString("n > 0"));
            case "address" -> {
                // JMS would first create a queue of the address's own name.
                for (int number = 0; number < count; number++) {
                    ClientMessage message = core.createMessage(ClientMessage.TEXT_TYPE, true);
                    message.getBodyBuffer().writeNullableSimpleString(SimpleString.of("m" + number));
                    message.setRoutingType(RoutingType.ANYCAST);
                    core.createProducer(name).send(message.putIntProperty("n", number));
                }
            }
            case "take" -> take(session.createConsumer(session.createQueue(name)), count, answer);
            case "durable" ->
                take(session.createDurableConsumer(session.createTopic(name), "own.one", "n > 0", false), count, answer);
            case "shared" ->
                take(session.createSharedDurableConsumer(session.createTopic(name), name + "-all"), count, answer);
            case "forget" -> session.unsubscribe(name);
            default -> throw new IllegalArgumentException(words[0]);
        }
        return answer;
    }

    private static void take(MessageConsumer consumer, int count, List<String> answer) throws JMSException {
        while (answer.size() < count) {
            answer.add(describe(consumer.receive(PATIENCE_MS)));
        }
    }

    private static List<Message> assortment(Session session) throws JMSException {
        Message text = session.createTextMessage("text");
        text.setJMSCorrelationID("c");
        text.setJMSType("t");
        text.setJMSReplyTo(session.createTopic("replies"));
        text.setStringProperty("JMSXGroupID", "g");
        text.setShortProperty("n", (short) 3);
        MapMessage map = session.createMapMessage();
        map.setChar("letter", 'x');
        // It is larger than the drain's window, and Artemis sends it in pieces.
        byte[] noise = new byte[5 << 20];
        new Random(13).nextBytes(noise);
        BytesMessage large = session.createBytesMessage();
        large.writeBytes(noise);
        return List.of(text, map, large, session.createTextMessage("long".repeat(100_000)));
    }

    private static String describe(Message message) throws JMSException {
        Object body;
        if (message instanceof BytesMessage bytes) {
            bytes.reset();
            byte[] content = new byte[5 << 20];
            body = bytes.readBytes(content) + "/" + Arrays.hashCode(content);
        } else if (message instanceof MapMessage map) {
            body = map.getChar("letter");
        } else {
            String text = ((TextMessage) message).getText();
            body = text.length() > 99 ? text.hashCode() : text;
        }
        Object number = message.getObjectProperty("n");
        return Arrays.asList(body, message.getJMSMessageID(), message.getJMSCorrelationID(), message.getJMSType(),
                message.getJMSReplyTo(), message.getJMSPriority(), message.getJMSDeliveryMode(),
                message.getJMSExpiration(), message.getJMSTimestamp(), message.getStringProperty("JMSXGroupID"),
                number, number instanceof Short).toString();
    }
}
