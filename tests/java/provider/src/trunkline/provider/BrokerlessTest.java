package trunkline.provider;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Await.PATIENCE_MS;

import jakarta.jms.DeliveryMode;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageFormatRuntimeException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.nio.file.Path;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.jms.TrunklineTopic;
import trunkline.support.Await;

/** What the Joram tests, which are of JMS 1.1, leave out. */
class BrokerlessTest extends ProviderCase {
    @Test
    void bodyThatDoesNotFitIsStillThere() throws Exception {
        send("text");
        JMSConsumer consumer = context().createConsumer(queue);
        assertThrows(MessageFormatRuntimeException.class, () -> consumer.receiveBody(Map.class, PATIENCE_MS));
        Message message = consumer.receive(PATIENCE_MS);
        assertEquals("text", message.getBody(String.class));
        assertFalse(message.getJMSRedelivered());
    }

    @Test
    void recoveryDoesNotDoubleABodyThatDidNotFit() throws Exception {
        send("first", "second");
        JMSContext context = context();
        JMSConsumer consumer = context.createConsumer(queue);
        assertThrows(MessageFormatRuntimeException.class, () -> consumer.receiveBody(Map.class, PATIENCE_MS));
        context.recover();
        assertEquals("first", consumer.receiveBody(String.class, PATIENCE_MS));
        assertEquals("second", consumer.receiveBody(String.class, PATIENCE_MS));
    }

    @Test
    void objectOfAnUntrustedPackageIsNotDeserialised() throws Exception {
        JMSContext sender = context();
        Object[] dates = {new int[] {1}, new Date[] {new Date(7)}};
        sender.createProducer().send(queue, dates).send(queue, dates);
        factory.setTrustedPackages(List.of("java.lang", "java.ut"));
        JMSContext wary = context(JMSContext.CLIENT_ACKNOWLEDGE);
        ObjectMessage refused = (ObjectMessage) wary.createConsumer(queue).receive(PATIENCE_MS);
        String cause = assertThrows(MessageFormatException.class, refused::getObject).getMessage();
        assertTrue(cause.contains("java.util.Date") && cause.contains("setTrustedPackages"), cause);
        refused.acknowledge();
        wary.close();
        factory.setTrustedPackages(List.of("java.lang", "java.util"));
        assertArrayEquals(dates, context().createConsumer(queue).receiveBody(Object[].class, PATIENCE_MS));
    }

    @Test
    void objectThatNestsOver200DeepIsNotDeserialised() throws Exception {
        Object[] deepest = {};
        for (int depth = 1; depth < 200; depth++) {
            deepest = new Object[] {deepest};
        }
        JMSContext context = context();
        assertArrayEquals(deepest, (Object[]) context.createObjectMessage(deepest).getObject());
        ObjectMessage deeper = context.createObjectMessage(new Object[] {deepest});
        assertThrows(MessageFormatException.class, deeper::getObject);
    }

    @Test
    void whatCannotWorkIsRefusedWithItsCause() throws Exception {
        Session session = connection().createSession();
        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue, "size >"));
        JMSException shared = assertThrows(
                JMSException.class, () -> session.createSharedDurableConsumer(new TrunklineTopic("news"), "all"));
        assertEquals("Unsupported", shared.getErrorCode());
        Queue others = context().createTemporaryQueue();
        assertThrows(InvalidDestinationException.class, () -> session.createConsumer(others));
        factory.setUrl("dss://0");
        assertEquals("InvalidUrl", assertThrows(JMSException.class, connection()::start).getErrorCode());
    }

    @Test
    void senderThatGoesWithItsMessagesSaysSo() {
        JMSContext sender = context();
        sender.createProducer().send(queue, "unheard");
        assertEquals("Undelivered", assertThrows(JMSRuntimeException.class, sender::close).getErrorCode());
    }

    @Test
    void senderWaitsAsItClosesOrKeepsItsMessagesOnDisk(@TempDir Path directory) throws Exception {
        factory.setUrl("dds://0?data=" + directory);
        try (JMSContext sender = context()) {
            sender.createProducer().send(queue, "kept");
        }
        factory.setDrainTimeout(PATIENCE_MS);
        JMSContext successor = context();
        successor.createProducer().setDeliveryMode(DeliveryMode.NON_PERSISTENT).send(queue, "held");
        Future<Object> closing = Await.inBackground(() -> {
            successor.close();
            return null;
        });
        factory.setUrl("dds://0");
        JMSConsumer consumer = context().createConsumer(queue);
        assertEquals("kept", consumer.receiveBody(String.class, PATIENCE_MS));
        assertEquals("held", consumer.receiveBody(String.class, PATIENCE_MS));
        Await.result(closing);
    }

    @ParameterizedTest
    @ValueSource(strings = {"dds://0", "vm://embedded"})
    void transactionAndDelayWorkWithEitherUrl(String url) throws Exception {
        factory.setUrl(url);
        JMSContext sender = context(JMSContext.SESSION_TRANSACTED);
        sender.createProducer().send(queue, "dropped");
        sender.rollback();
        Message late = sender.createTextMessage("late");
        sender.createProducer().setDeliveryDelay(300).setTimeToLive(60_000).send(queue, late);
        sender.commit();
        Message received = context().createConsumer(queue).receive(PATIENCE_MS);
        assertEquals(late.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(late.getJMSTimestamp() + 300, late.getJMSDeliveryTime());
        assertEquals(late.getJMSDeliveryTime(), received.getJMSDeliveryTime());
        assertTrue(System.currentTimeMillis() >= late.getJMSDeliveryTime());
    }
}
