package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.noise;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.MessageProducer;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;

/** Bodies, headers and properties arrive unchanged. */
class MessageContentTest extends BrokerCase {
    /** One, two and three bytes of modified UTF-8, its special zero, and a surrogate pair. */
    private static final String AWKWARD_TEXT = "a é € \0 😀";

    /** The client itself garbles a zero or a surrogate pair in a property or a map. */
    private static final List<Object> VALUES = List.of(
            true, Byte.MIN_VALUE, Short.MIN_VALUE, Integer.MIN_VALUE, Long.MAX_VALUE, Float.MIN_VALUE, Float.NaN,
            Double.MAX_VALUE, -0.0, "", "a é €", "long".repeat(20_000));

    private static final int LARGEST_BODY_BYTES = 100_000_000;

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void textBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        for (String text : Arrays.asList(null, "", AWKWARD_TEXT, AWKWARD_TEXT.repeat(20_000))) {
            assertEquals(text, text(roundTrip(session, session.createTextMessage(text))));
        }
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void bytesBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        for (int length : new int[] {0, 1, 70_000}) {
            assertBytesArrive(session, noise(length));
        }
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void mapBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        MapMessage sent = session.createMapMessage();
        for (int i = 0; i < VALUES.size(); i++) {
            sent.setObject("value" + i, VALUES.get(i));
        }
        sent.setChar("char", '€');
        sent.setBytes("bytes", noise(300));
        MapMessage received = assertInstanceOf(MapMessage.class, roundTrip(session, sent));
        for (int i = 0; i < VALUES.size(); i++) {
            assertEquals(VALUES.get(i), received.getObject("value" + i));
        }
        assertEquals('€', received.getChar("char"));
        assertArrayEquals(noise(300), received.getBytes("bytes"));
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void streamBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        StreamMessage sent = session.createStreamMessage();
        for (Object value : VALUES) {
            sent.writeObject(value);
        }
        StreamMessage received = assertInstanceOf(StreamMessage.class, roundTrip(session, sent));
        for (Object value : VALUES) {
            assertEquals(value, received.readObject());
        }
        assertThrows(MessageEOFException.class, received::readObject);
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void objectBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        Message received = roundTrip(session, session.createObjectMessage(new ArrayList<>(VALUES)));
        assertEquals(VALUES, assertInstanceOf(ObjectMessage.class, received).getObject());
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void noBody(boolean compressed) throws Exception {
        Session session = compressing(compressed);
        assertEquals(ActiveMQMessage.class, roundTrip(session, session.createMessage()).getClass());
    }

    @Test
    void bodyOfAHundredMegabytes() throws Exception {
        assertBytesArrive(session(), noise(LARGEST_BODY_BYTES));
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {PERSISTENT, NON_PERSISTENT})
    void headers(int deliveryMode) throws Exception {
        Session session = session();
        Queue queue = queue();
        Topic replyTo = topic();
        Message sent = session.createMessage();
        sent.setJMSCorrelationID(AWKWARD_TEXT);
        sent.setJMSType("type " + AWKWARD_TEXT);
        sent.setJMSReplyTo(replyTo);
        sent.setStringProperty("JMSXGroupID", "group");
        sent.setIntProperty("JMSXGroupSeq", 7);
        session.createProducer(queue).send(sent, deliveryMode, 8, 3_600_000);

        Message received = receive(consumer(queue));
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(sent.getJMSTimestamp(), received.getJMSTimestamp());
        assertEquals(sent.getJMSTimestamp() + 3_600_000, received.getJMSExpiration());
        assertEquals(deliveryMode, received.getJMSDeliveryMode());
        assertEquals(8, received.getJMSPriority());
        assertEquals(queue, received.getJMSDestination());
        assertEquals(replyTo, received.getJMSReplyTo());
        assertEquals(AWKWARD_TEXT, received.getJMSCorrelationID());
        assertEquals("type " + AWKWARD_TEXT, received.getJMSType());
        assertEquals("group", received.getStringProperty("JMSXGroupID"));
        assertEquals(7, received.getIntProperty("JMSXGroupSeq"));
        assertFalse(received.getJMSRedelivered());
    }

    @Test
    void unsetHeadersStayUnset() throws Exception {
        Session session = session();
        Queue queue = queue();
        MessageProducer producer = session.createProducer(queue);
        producer.setDisableMessageTimestamp(true);
        producer.send(session.createMessage());
        Message received = receive(session.createConsumer(queue));
        assertNull(received.getJMSCorrelationID());
        assertNull(received.getJMSType());
        assertNull(received.getJMSReplyTo());
        assertEquals(0, received.getJMSTimestamp());
        assertEquals(0, received.getJMSExpiration());
        assertEquals(Set.of(), propertyNames(received));
    }

    @Test
    void propertiesKeepTheirTypes() throws Exception {
        Map<String, Object> sent = new HashMap<>();
        VALUES.forEach(value -> sent.put("value" + sent.size(), value));
        sent.put("nothing", null);
        if (isClassicClient()) {
            sent.put("character", '€');
            sent.put("naïve name", "with a space");
            sent.put("nested", Map.of("list", List.of(1, 2L), "map", Map.of("flag", true)));
        }
        Session session = session();
        Message message = session.createMessage();
        for (Map.Entry<String, Object> property : sent.entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }

        Message received = roundTrip(session, message);
        assertEquals(sent.keySet(), propertyNames(received));
        for (String name : sent.keySet()) {
            assertEquals(sent.get(name), received.getObjectProperty(name), name);
        }
    }

    private static Set<Object> propertyNames(Message message) throws JMSException {
        Enumeration<?> all = message.getPropertyNames();
        Set<Object> names = new HashSet<>(Collections.list(all));
        names.remove("JMSXDeliveryCount");
        return names;
    }

    private Session compressing(boolean compressed) throws JMSException {
        return session("jms.useCompression=" + compressed);
    }

    private void assertBytesArrive(Session session, byte[] body) throws JMSException {
        BytesMessage sent = session.createBytesMessage();
        sent.writeBytes(body);
        BytesMessage received = assertInstanceOf(BytesMessage.class, roundTrip(session, sent));
        byte[] arrived = new byte[(int) received.getBodyLength()];
        received.readBytes(arrived);
        assertArrayEquals(body, arrived);
    }
}
