package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;

import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Broker;
import trunkline.support.Broker.Stop;
import trunkline.support.ExtensionCase;

/** The optional JMSX properties. */
class JmsxPropertyTest extends ExtensionCase {
    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                [[policy]]
                match = "all.>"
                jmsx = true

                [[policy]]
                match = "some.>"
                jmsx = ["JMSXAppID"]
                """);
    }

    @Test
    void brokerStampsTheSenderAndTheTimeOfDelivery() throws Exception {
        Queue queue = queue("all");
        String client = uniqueName();
        Session session = session(clientId(client), "jms.userName=ann");
        session.createProducer(queue).send(message(session, "", Map.of("JMSXUserID", "bob", "JMSXAppID", "other")));
        restart(Stop.SIGKILL);

        long start = System.currentTimeMillis();
        Message message = receive(session().createConsumer(queue, "JMSXUserID = 'ann'"));
        assertEquals("ann", message.getStringProperty("JMSXUserID"));
        assertEquals(client, message.getStringProperty("JMSXAppID"));
        assertNull(message.getStringProperty("JMSXProducerTXID"));
        long received = message.getLongProperty("JMSXRcvTimestamp");
        assertTrue(start <= received && received <= System.currentTimeMillis(), "received at " + received);
    }

    @Test
    void messagesOfOneTransactionShareItsId() throws Exception {
        Queue queue = queue("all");
        Session session = session(SESSION_TRANSACTED);
        produce(session, queue, "first", "second");
        session.commit();
        produce(session, queue, "third");
        session.commit();
        List<String> ids = new ArrayList<>();
        for (Message message : receive(consumer(queue), 3)) {
            ids.add(message.getStringProperty("JMSXProducerTXID"));
        }
        assertFalse(ids.contains(null), ids::toString);
        assertEquals(ids.get(0), ids.get(1));
        assertNotEquals(ids.get(0), ids.get(2));
    }

    @Test
    void reportNamesTheConsumersTransaction() throws Exception {
        Queue queue = queue("all");
        ActiveMQQueue reports = queue();
        Message sent = send(queue, "certified", Map.of("AMQ_REPORT_TO", reports.getPhysicalName()));
        Session session = session(SESSION_TRANSACTED);
        expect(session.createConsumer(queue), "certified");
        assertHolds(reports);
        session.commit();
        Message report = receive(consumer(reports));
        assertEquals(sent.getJMSMessageID(), report.getJMSCorrelationID());
        assertEquals("consumed", report.getStringProperty("AMQ_REPORT"));
        assertNotNull(report.getStringProperty("JMSXConsumerTXID"));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"some, true", "none, false"})
    void onlyTheListedOnesAreSet(String policy, boolean application) throws Exception {
        Queue queue = queue(policy);
        produce(session(clientId(uniqueName()), "jms.userName=ann"), queue, "plain");
        Message message = receive(consumer(queue));
        assertEquals(application, message.propertyExists("JMSXAppID"));
        assertNull(message.getStringProperty("JMSXUserID"));
        assertFalse(message.propertyExists("JMSXRcvTimestamp"));
    }
}
