package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static org.apache.activemq.ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.noise;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.BytesMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;
import trunkline.support.RawStomp;

/** Messages between JMS and STOMP clients. */
class StompExchangeTest extends BrokerCase {
    private static final String TEXT = Difference.ALL_OF_UNICODE_CROSSES_PROTOCOLS.choose("größe € 😀", "größe €");

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void jmsTextReachesStompWithItsHeaders(boolean compressed) throws Exception {
        ActiveMQQueue queue = queue();
        RawStomp stomp = subscriber("/queue/" + queue.getQueueName());
        Session session = session("jms.useCompression=" + compressed);
        Message sent = session.createTextMessage(TEXT);
        sent.setJMSCorrelationID("request-7");
        sent.setJMSType("order");
        sent.setJMSReplyTo(new ActiveMQTopic("replies"));
        sent.setLongProperty("serial", Long.MAX_VALUE);
        sent.setBooleanProperty("urgent", true);
        sent.setStringProperty("note", "a:b\nc\\d");
        session.createProducer(queue).send(sent, PERSISTENT, 7, 3_600_000);

        RawStomp.Frame frame = stomp.read("MESSAGE");
        assertEquals(TEXT, frame.text());
        Map.ofEntries(
                        Map.entry("destination", "/queue/" + queue.getQueueName()),
                        Map.entry("message-id", sent.getJMSMessageID().replace(":", "\\c")),
                        Map.entry("correlation-id", "request-7"),
                        Map.entry("type", "order"),
                        Map.entry("reply-to", "/topic/replies"),
                        Map.entry("persistent", "true"),
                        Map.entry("priority", "7"),
                        Map.entry("timestamp", "" + sent.getJMSTimestamp()),
                        Map.entry("expires", "" + sent.getJMSExpiration()),
                        Map.entry("serial", "" + Long.MAX_VALUE),
                        Map.entry("urgent", "true"),
                        Map.entry("note", "a\\cb\\nc\\\\d"))
                .forEach((name, value) -> assertEquals(value, frame.headers().get(name), name));
    }

    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void jmsBytesReachStompWithAContentLength(boolean compressed) throws Exception {
        Topic topic = topic();
        RawStomp stomp = subscriber("/topic/" + topic.getTopicName());
        Session session = session("jms.useCompression=" + compressed);
        BytesMessage sent = session.createBytesMessage();
        sent.writeBytes(noise(5000));
        session.createProducer(topic).send(sent);
        RawStomp.Frame frame = stomp.read("MESSAGE");
        assertEquals("5000", frame.headers().get("content-length"));
        assertArrayEquals(noise(5000), frame.body());
    }

    @Test
    void stompTextReachesJmsWithItsHeaders() throws Exception {
        Queue queue = queue();
        long expires = System.currentTimeMillis() + 3_600_000;
        stomp().send(TEXT, "destination:/queue/" + queue.getQueueName(), "persistent:true", "priority:7",
                "expires:" + expires, "correlation-id:request-7", "type:order", "reply-to:/queue/replies",
                "note:a\\cb\\nc", "colour:red");

        Message received = receive(session().createConsumer(queue, "colour = 'red'"));
        assertEquals(TEXT, text(received));
        assertEquals(queue, received.getJMSDestination());
        assertEquals(PERSISTENT, received.getJMSDeliveryMode());
        assertEquals(7, received.getJMSPriority());
        assertEquals(expires, received.getJMSExpiration());
        assertEquals("request-7", received.getJMSCorrelationID());
        assertEquals("order", received.getJMSType());
        assertEquals(new ActiveMQQueue("replies"), received.getJMSReplyTo());
        assertEquals("a:b\nc", received.getObjectProperty("note"));
        assertTrue(received.getJMSMessageID().startsWith("ID:"), received.getJMSMessageID());
    }

    @Test
    void contentLengthMakesABytesMessage() throws Exception {
        Topic topic = topic();
        MessageConsumer consumer = consumer(topic);
        stomp().write("SEND", noise(5000), "destination:/topic/" + topic.getTopicName(), "content-length:5000");
        BytesMessage received = assertInstanceOf(BytesMessage.class, receive(consumer));
        byte[] body = new byte[(int) received.getBodyLength()];
        received.readBytes(body);
        assertArrayEquals(noise(5000), body);
        assertEquals(NON_PERSISTENT, received.getJMSDeliveryMode());
    }

    @Test
    void jmsAcknowledgesStompMessagesOneByOne() throws Exception {
        Queue queue = queue();
        RawStomp stomp = stomp();
        for (String text : numbers(0, 4)) {
            stomp.send(text, "destination:/queue/" + queue.getQueueName(), "persistent:true", "receipt:" + text);
            stomp.read("RECEIPT");
        }
        Session session = session(INDIVIDUAL_ACKNOWLEDGE);
        receive(session.createConsumer(queue), 3).get(1).acknowledge();
        finish(session);
        expectDeliveries(consumer(queue), "0#2", "2#2", "3#1");
    }

    @Test
    void jmsAnswersAStompRequest() throws Exception {
        Queue service = queue();
        Session responder = session();
        MessageConsumer requests = responder.createConsumer(service);
        RawStomp stomp = subscriber("/temp-queue/replies");
        stomp.send("ping", "destination:/queue/" + service.getQueueName(), "reply-to:/temp-queue/replies");
        produce(responder, receive(requests).getJMSReplyTo(), NON_PERSISTENT, List.of("pong"));
        assertEquals("pong", stomp.read("MESSAGE").text());
    }

    @Test
    void stompAnswersAJmsRequest() throws Exception {
        Queue service = queue();
        RawStomp stomp = subscriber("/queue/" + service.getQueueName());
        Session requester = session();
        Queue replies = requester.createTemporaryQueue();
        Message request = requester.createTextMessage("ping");
        request.setJMSReplyTo(replies);
        requester.createProducer(service).send(request);
        stomp.send("pong", "destination:" + stomp.read("MESSAGE").headers().get("reply-to"));
        expect(requester.createConsumer(replies), "pong");
    }

    private RawStomp stomp() throws IOException {
        return closeAfterTest(new RawStomp(broker));
    }

    private RawStomp subscriber(String destination) throws IOException {
        RawStomp stomp = stomp();
        stomp.subscribe(destination);
        return stomp;
    }
}
