package trunkline.core;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static trunkline.support.Messages.receive;

import jakarta.jms.BytesMessage;
import jakarta.jms.CompletionListener;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import jakarta.jms.Topic;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.apache.activemq.artemis.jms.client.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.RawStomp;

/** Bodies that the client sends and receives in pieces. */
class LargeMessageTest extends DedicatedBrokerCase {
    private static final String PREFIX = ActiveMQQueue.class.getName().contains("hornetq") ? "JMS_HQ_" : "JMS_AMQ_";
    private static final String COMPRESSED = "compressLargeMessage=true";
    private static final int CHUNK = 128 << 10;
    private static final byte[] BODY = noise(1_500_001);

    @Override
    protected Broker newBroker() throws Exception {
        // Queues keep their chunks in a store of their own, and topics in the main journal.
        return Broker.configured("""
                limits = { message_size = "1536KB" }
                separate_store = [{ name = "queues", match = ["queue://LargeMessageTest.>"] }]
                """);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 102_400, CHUNK, CHUNK + 1, 2 * CHUNK})
    void aStreamOfAnySizeArrivesWhole(int size) throws Exception {
        Session session = session();
        Queue queue = queue();
        session.createProducer(queue).send(streamed(session, noise(size)));
        Message received = receive(session.createConsumer(queue));
        assertEquals(size, ((BytesMessage) received).getBodyLength());
        assertArrayEquals(noise(size), saved(received));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", COMPRESSED, "consumerWindowSize=0", "consumerWindowSize=-1", "consumerWindowSize=1000"})
    void everyKindOfBodyArrivesInOrderAmongSmallOnes(String options) throws Exception {
        Session session = session(options);
        Queue queue = queue();
        byte[] bytes = noise(200_000);
        String text = "é€" + Base64.getEncoder().encodeToString(bytes);
        MapMessage map = session.createMapMessage();
        map.setBytes("bytes", bytes);
        StreamMessage stream = session.createStreamMessage();
        stream.writeBytes(bytes);
        Message small = session.createTextMessage("small");
        MessageProducer producer = session.createProducer(queue);
        for (Message message :
                List.of(session.createTextMessage(text), small, map, stream, session.createObjectMessage(text), small)) {
            producer.send(message);
        }
        MessageConsumer consumer = session.createConsumer(queue);
        assertEquals(text, receive(consumer).getBody(String.class));
        assertEquals("small", receive(consumer).getBody(String.class));
        assertArrayEquals(bytes, ((MapMessage) receive(consumer)).getBytes("bytes"));
        assertArrayEquals(bytes, (byte[]) ((StreamMessage) receive(consumer)).readObject());
        assertEquals(text, ((ObjectMessage) receive(consumer)).getObject());
        assertEquals("small", receive(consumer).getBody(String.class));
        assertNull(consumer.receiveNoWait());
    }

    @Test
    void aConfirmedBodyOutlivesSigkill() throws Exception {
        Session session = session();
        Queue queue = queue();
        Message sent = streamed(session, BODY);
        sent.setStringProperty("name", "film");
        session.createProducer(queue).send(sent);
        restart(Broker.Stop.SIGKILL);
        Message received = receive(session().createConsumer(queue, "name = 'film'"));
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertArrayEquals(BODY, saved(received));
    }

    @Test
    void aSubscriberThatDoesNotReadHoldsUpNoOther() throws Exception {
        Session session = session();
        Topic topic = topic();
        MessageConsumer idle = session.createConsumer(topic);
        MessageConsumer eager = session.createConsumer(topic);
        session.createProducer(topic).send(streamed(session, BODY), DeliveryMode.NON_PERSISTENT, 4, 0);
        assertArrayEquals(BODY, saved(receive(eager)));
        CompletableFuture<byte[]> written = new CompletableFuture<>();
        receive(idle).setObjectProperty(PREFIX + "OutputStream", new ByteArrayOutputStream() {
            @Override
            public void close() {
                written.complete(toByteArray());
            }
        });
        assertArrayEquals(BODY, Await.result(written));
    }

    @Test
    void aRollbackUndoesASendAndRestartsADeliveryThatWasUnderWay() throws Exception {
        Session session = session(Session.SESSION_TRANSACTED);
        Queue queue = queue();
        MessageProducer producer = session.createProducer(queue);
        producer.send(streamed(session, noise(300_000)));
        session.rollback();
        producer.send(streamed(session, BODY));
        session.commit();
        MessageConsumer consumer = session.createConsumer(queue);
        assertFalse(receive(consumer).getJMSRedelivered());
        session.rollback();
        Message again = receive(consumer);
        assertTrue(again.getJMSRedelivered());
        assertArrayEquals(BODY, saved(again));
        session.commit();
        assertNull(consumer.receiveNoWait());
    }

    @Test
    void aBrowserAndAConsumerThatLeavesHalfWayTakeNothing() throws Exception {
        Session session = session();
        Queue queue = queue();
        session.createProducer(queue).send(streamed(session, BODY));
        assertArrayEquals(BODY, saved((Message) session.createBrowser(queue).getEnumeration().nextElement()));
        Session leaving = session(Session.CLIENT_ACKNOWLEDGE);
        receive(leaving.createConsumer(queue));
        leaving.close();
        assertArrayEquals(BODY, saved(receive(session.createConsumer(queue))));
    }

    @Test
    void aSendThatFailsHalfWayLeavesNothingAndTheSessionGoesOn() throws Exception {
        Session session = session();
        Queue queue = queue();
        MessageProducer producer = session.createProducer(queue);
        Message broken = session.createBytesMessage();
        broken.setObjectProperty(
                PREFIX + "InputStream", new SequenceInputStream(new ByteArrayInputStream(BODY), new InputStream() {
                    @Override
                    public int read() throws IOException {
                        throw new IOException("the file has gone");
                    }
                }));
        assertThrows(JMSException.class, () -> producer.send(broken));
        producer.send(streamed(session, noise(300_000)));
        MessageConsumer consumer = session.createConsumer(queue);
        assertArrayEquals(noise(300_000), saved(receive(consumer)));
        assertNull(consumer.receiveNoWait());
    }

    @Test
    void anAsynchronousSendIsConfirmed() throws Exception {
        Session session = session("confirmationWindowSize=65536");
        Queue queue = queue();
        CompletableFuture<Message> confirmed = new CompletableFuture<>();
        session.createProducer(queue).send(streamed(session, BODY), new CompletionListener() {
            @Override
            public void onCompletion(Message message) {
                confirmed.complete(message);
            }

            @Override
            public void onException(Message message, Exception failure) {
                confirmed.completeExceptionally(failure);
            }
        });
        Await.result(confirmed);
        assertArrayEquals(BODY, saved(receive(session.createConsumer(queue))));
    }

    @Test
    void aBodyOverTheLimitIsRefusedAndSpoilsItsTransaction() throws Exception {
        assumeFalse(Broker.isArtemis(), "it has no such limit");
        Session session = session();
        Queue queue = queue();
        MessageProducer producer = session.createProducer(queue);
        JMSException refusal = assertThrows(JMSException.class, () -> producer.send(streamed(session, noise(1_700_000))));
        assertTrue(refusal.getMessage().contains("limit on size of 1572864 bytes"), refusal::getMessage);
        Session transacted = session(Session.SESSION_TRANSACTED);
        transacted.createProducer(queue).send(streamed(transacted, noise(1_700_000)), DeliveryMode.NON_PERSISTENT, 4, 0);
        assertThrows(JMSException.class, transacted::commit);
        producer.send(streamed(session, BODY));
        assertArrayEquals(BODY, saved(receive(session.createConsumer(queue))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", COMPRESSED})
    void anotherProtocolGetsTheBodyWhole(String options) throws Exception {
        assumeFalse(Broker.isArtemis(), "it has no STOMP here");
        Session session = session(options);
        Queue queue = queue();
        String text = "so much alike ".repeat(20_000);
        try (RawStomp stomp = new RawStomp(broker)) {
            stomp.subscribe("/queue/" + queue.getQueueName());
            session.createProducer(queue).send(streamed(session, BODY));
            session.createProducer(queue).send(session.createTextMessage(text));
            RawStomp.Frame frame = stomp.read("MESSAGE");
            assertArrayEquals(BODY, frame.body());
            assertFalse(frame.headers().toString().contains("_AMQ_LARGE"), frame.headers()::toString);
            assertEquals(text, stomp.read("MESSAGE").text());
        }
    }

    @Test
    void aBigMessageOfAnotherProtocolReachesAStream() throws Exception {
        assumeFalse(Broker.isArtemis(), "it has no STOMP here");
        Queue queue = queue();
        try (RawStomp stomp = new RawStomp(broker)) {
            stomp.write("SEND", BODY, "destination:/queue/" + queue.getQueueName(), "content-length:" + BODY.length);
            assertArrayEquals(BODY, saved(receive(session().createConsumer(queue))));
        }
    }

    private static byte[] noise(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }

    private static Message streamed(Session session, byte[] body) throws JMSException {
        Message message = session.createBytesMessage();
        message.setObjectProperty(PREFIX + "InputStream", new ByteArrayInputStream(body));
        return message;
    }

    private static byte[] saved(Message message) throws JMSException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        message.setObjectProperty(PREFIX + "SaveStream", body);
        return body.toByteArray();
    }
}
