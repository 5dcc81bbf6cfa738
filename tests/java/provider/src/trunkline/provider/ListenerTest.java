package trunkline.provider;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Await.PATIENCE_MS;

import jakarta.jms.CompletionListener;
import jakarta.jms.Connection;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import trunkline.jms.TrunklineTopic;
import trunkline.support.Await;

/** Threads: listeners, stopping and closing. */
class ListenerTest extends ProviderCase {
    private final BlockingQueue<Object> heard = new LinkedBlockingQueue<>();

    private static String describe(Message message) {
        try {
            return message.getBody(String.class) + "#" + message.getIntProperty("JMSXDeliveryCount");
        } catch (JMSException failure) {
            return failure.toString();
        }
    }

    @Test
    void listenerThatThrowsGetsTheMessageAgainInOrder() throws Exception {
        send("a", "b");
        context().createConsumer(queue).setMessageListener(message -> {
            heard.add(describe(message));
            if (describe(message).equals("a#1")) {
                throw new ArithmeticException("as the test has planned");
            }
        });
        assertEquals(List.of("a#1", "a#2", "b#1"), List.of(Await.next(heard), Await.next(heard), Await.next(heard)));
    }

    @Test
    void stopWaitsForTheListenerAndHoldsBackTheRest() throws Exception {
        send("a", "b");
        Connection connection = connection();
        MessageConsumer consumer = connection.createSession().createConsumer(queue);
        BlockingQueue<Thread> stoppers = new LinkedBlockingQueue<>();
        consumer.setMessageListener(message -> {
            heard.add(assertThrows(IllegalStateException.class, connection::stop));
            try {
                Thread stopper = Await.next(stoppers);
                Await.until("stop waits", () -> stopper.getState() == Thread.State.WAITING);
                heard.add(describe(message));
            } catch (Exception failure) {
                heard.add(failure);
            }
        });
        connection.start();
        assertInstanceOf(IllegalStateException.class, Await.next(heard));
        stoppers.add(Thread.currentThread());
        connection.stop();
        assertEquals("a#1", heard.poll());
        consumer.setMessageListener(null);
        assertNull(consumer.receive(50));
        connection.start();
        assertEquals("b#1", describe(consumer.receive(PATIENCE_MS)));
    }

    @Test
    void listenerThatClosesItsConsumerHasItsMessageAcknowledged() throws Exception {
        send("a", "b");
        JMSConsumer consumer = context().createConsumer(queue);
        consumer.setMessageListener(message -> {
            consumer.close();
            heard.add(describe(message));
        });
        assertEquals("a#1", Await.next(heard));
        assertEquals("b", context().createConsumer(queue).receiveBody(String.class, PATIENCE_MS));
    }

    @Test
    void blockedReceiveEndsAtAnInterruptionOrWithItsConnection() throws Exception {
        Connection connection = connection();
        MessageConsumer consumer = connection.createSession().createConsumer(queue);
        connection.start();
        Thread.currentThread().interrupt();
        assertThrows(JMSException.class, consumer::receive);
        assertTrue(Thread.interrupted());

        BlockingQueue<Thread> receivers = new LinkedBlockingQueue<>();
        Future<Message> received = Await.inBackground(() -> {
            receivers.add(Thread.currentThread());
            return consumer.receive();
        });
        Thread receiver = Await.next(receivers);
        Await.until("it waits", () -> List.of(receiver.getStackTrace()).toString().contains("Native.call"));
        connection.close();
        assertNull(Await.result(received));
        assertThrows(IllegalStateException.class, consumer::receive);
    }

    @Test
    void completionsComeInOrderAndBeforeCloseReturns() throws Exception {
        Topic topic = new TrunklineTopic(queue.getQueueName());
        JMSConsumer subscriber = context().createConsumer(topic);
        JMSContext sender = context();
        CompletionListener listener = new CompletionListener() {
            @Override
            public void onCompletion(Message message) {
                heard.add(message);
            }

            @Override
            public void onException(Message message, Exception failure) {
                heard.add(failure);
            }
        };
        List<Object> sent = new ArrayList<>();
        for (int number = 0; number < 200; number++) {
            Message message = sender.createTextMessage("m" + number);
            sent.add(message);
            sender.createProducer().setAsync(listener).send(topic, message);
        }
        sender.close();
        assertEquals(sent, List.copyOf(heard));
        for (int number = 0; number < 200; number++) {
            assertEquals("m" + number, subscriber.receiveBody(String.class, PATIENCE_MS));
        }
    }
}
