package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.ActiveMQMessageProducer;
import org.apache.activemq.AsyncCallback;
import org.apache.activemq.command.ActiveMQMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** What only the Classic client's own classes can do or tell. */
class ClassicClientTest extends BrokerCase {
    @ParameterizedTest(name = "compressed {0}")
    @ValueSource(booleans = {false, true})
    void bodyArrivesAsCompressedAsItWasSent(boolean compressed) throws Exception {
        Session session = session("jms.useCompression=" + compressed);
        Message received = roundTrip(session, session.createObjectMessage("serialized"));
        assertEquals(compressed, ((ActiveMQMessage) received).isCompressed());
    }

    @Test
    void callbacksConfirmEachSendInOrder() throws Exception {
        Queue queue = queue();
        Session session = session();
        ActiveMQMessageProducer producer = (ActiveMQMessageProducer) session.createProducer(queue);
        BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
        for (String text : numbers(0, 100)) {
            producer.send(session.createTextMessage(text), new AsyncCallback() {
                @Override
                public void onSuccess() {
                    outcomes.add(text);
                }

                @Override
                public void onException(JMSException failure) {
                    outcomes.add(failure.toString());
                }
            });
        }
        for (String text : numbers(0, 100)) {
            assertEquals(text, Await.next(outcomes));
        }
        assertEquals(numbers(0, 100), drain(queue));
    }
}
