package trunkline.provider;

import static org.junit.jupiter.api.Assertions.assertEquals;

import javax.jms.ConnectionFactory;
import javax.jms.JMSContext;
import javax.jms.Queue;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import trunkline.jms.TrunklineConnectionFactory;

class JavaxTest {
    @Test
    void applicationOfTheOldNamespaceRunsWithNoBroker() throws Exception {
        ConnectionFactory factory = new TrunklineConnectionFactory("dds://0");
        try (JMSContext sender = factory.createContext();
                JMSContext receiver = factory.createContext()) {
            Queue queue = sender.createQueue("javax." + UUID.randomUUID());
            sender.createProducer().setProperty("table", 7).send(queue, "two coffees");
            assertEquals("two coffees", receiver.createConsumer(queue, "table = 7").receiveBody(String.class, 20_000));
            assertEquals("2.0", sender.getMetaData().getJMSVersion());
        }
    }
}
