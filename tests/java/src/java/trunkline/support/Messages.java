package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Sends, receives and describes messages. */
public final class Messages {
    private Messages() {}

    /** The texts of the numbers from {@code from} up to, but without, {@code to}. */
    public static List<String> numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(Integer::toString).toList();
    }

    /** Bytes that do not compress, the same on every run. */
    public static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    public static Message message(Session session, String text, Map<String, ?> properties) throws JMSException {
        Message message = session.createTextMessage(text);
        for (Map.Entry<String, ?> property : properties.entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }
        return message;
    }

    /** Sends persistent messages, within the session's transaction if it has one. */
    public static void produce(Session session, Destination to, String... texts) throws JMSException {
        produce(session, to, DeliveryMode.PERSISTENT, List.of(texts));
    }

    public static void produce(Session session, Destination to, int deliveryMode, List<String> texts)
            throws JMSException {
        MessageProducer producer = session.createProducer(to);
        producer.setDeliveryMode(deliveryMode);
        for (String text : texts) {
            producer.send(session.createTextMessage(text));
        }
        producer.close();
    }

    public static Message receive(MessageConsumer consumer) throws JMSException {
        Message message = consumer.receive(Await.PATIENCE_MS);
        assertNotNull(message, "no message arrived");
        return message;
    }

    public static List<Message> receive(MessageConsumer consumer, int count) throws JMSException {
        List<Message> messages = new ArrayList<>();
        while (messages.size() < count) {
            Message message = consumer.receive(Await.PATIENCE_MS);
            assertNotNull(message, "only " + messages.size() + " of " + count + " messages arrived");
            messages.add(message);
        }
        return messages;
    }

    /** Requires the consumer's next messages to be these. */
    public static void expect(MessageConsumer consumer, List<String> texts) throws JMSException {
        assertEquals(texts, texts(receive(consumer, texts.size())));
    }

    public static void expect(MessageConsumer consumer, String... texts) throws JMSException {
        expect(consumer, List.of(texts));
    }

    public static void expectInAnyOrder(MessageConsumer consumer, String... texts) throws JMSException {
        List<String> received = texts(receive(consumer, texts.length));
        assertEquals(Stream.of(texts).sorted().toList(), received.stream().sorted().toList());
    }

    /** Requires the consumer's next messages to be these, each written as {@code text#deliveryCount}. */
    public static void expectDeliveries(MessageConsumer consumer, String... deliveries) throws JMSException {
        assertEquals(List.of(deliveries), deliveries(consumer, deliveries.length));
    }

    public static List<String> deliveries(MessageConsumer consumer, int messages) throws JMSException {
        List<String> seen = new ArrayList<>();
        while (seen.size() < messages) {
            Message message = receive(consumer);
            int count = message.getIntProperty("JMSXDeliveryCount");
            assertEquals(count > 1, message.getJMSRedelivered(), "the flag disagrees with the count " + count);
            seen.add(text(message) + "#" + count);
        }
        return seen;
    }

    public static List<String> browse(Session session, Queue queue, String selector) throws JMSException {
        QueueBrowser browser = session.createBrowser(queue, selector);
        List<String> texts = new ArrayList<>();
        for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements(); ) {
            texts.add(text((Message) messages.nextElement()));
        }
        browser.close();
        return texts;
    }

    public static String text(Message message) throws JMSException {
        return assertInstanceOf(TextMessage.class, message).getText();
    }

    public static List<String> texts(List<Message> messages) throws JMSException {
        List<String> texts = new ArrayList<>();
        for (Message message : messages) {
            texts.add(text(message));
        }
        return texts;
    }
}
