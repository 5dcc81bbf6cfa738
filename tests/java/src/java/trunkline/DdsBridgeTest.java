package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.XASession;
import java.util.ArrayList;
import java.util.List;
import javax.transaction.xa.XAException;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trunkline.support.Branch;
import trunkline.support.Broker;
import trunkline.support.CyclonePeer;
import trunkline.support.ExtensionCase;

/** JMS clients and a Cyclone DDS peer, with nothing generated. */
class DdsBridgeTest extends ExtensionCase {
    /** The suites of the different clients may run side by side. */
    private static final int DOMAIN = 1 + Math.floorMod(System.getProperty("broker.subnet").hashCode(), 100);

    private static final String PRIMITIVES =
            "{\"flag\":true,\"letter\":\"x\",\"raw\":200,\"i16\":-2,\"u16\":3,\"i32\":%d,\"u32\":5,\"i64\":-6,\"u64\":7,"
                    + "\"f32\":0.1,\"f64\":2.5}";
    private static final List<String> MEMBERS =
            List.of("flag", "letter", "raw", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64");
    private static final List<Object> VALUES =
            List.of(true, "x", (short) 200, (short) -2, 3, 11, 5L, -6L, 7L, 0.1f, 2.5);

    private CyclonePeer peer;

    @Override
    protected Broker newBroker() throws Exception {
        String route = "[[dds.route]]\ntopic = 'Mapped'\ndestination = 'mapped'\ndirection = 'from_dds'\nbody = 'map'";
        return Broker.configured(route, "--dds-domain", String.valueOf(DOMAIN));
    }

    @BeforeEach
    void startPeer() throws Exception {
        peer = closeAfterTest(new CyclonePeer(DOMAIN));
    }

    @Test
    void selectorSeesTypedProperties() throws Exception {
        MessageConsumer consumer = session().createConsumer(new ActiveMQTopic("dds.Typed"), "i32 > 10 AND flag");
        peer.write(peer.create("writer", "Typed", "Primitives"), primitives(9), primitives(11));
        Message message = receive(consumer);
        assertEquals(primitives(11), text(message));
        List<Object> properties = new ArrayList<>();
        for (String member : MEMBERS) {
            properties.add(message.getObjectProperty(member));
        }
        assertEquals(VALUES, properties);
    }

    @Test
    void routeMakesMapMessages() throws Exception {
        peer.write(peer.create("writer", "Mapped", "Primitives"), primitives(11));
        MapMessage message = (MapMessage) receive(consumer(new ActiveMQQueue("mapped")));
        List<Object> entries = new ArrayList<>();
        for (String member : MEMBERS) {
            entries.add(message.getObject(member));
        }
        assertEquals(VALUES, entries);
    }

    @Test
    void mapMessageIsWrittenAndMisfitIsRefused() throws Exception {
        Topic topic = new ActiveMQTopic("dds.Readings");
        Session session = session();
        MessageConsumer subscriber = consumer(topic);
        peer.create("reader", "Readings", "Reading");
        // The bridge learns of the reader no later than of the writer.
        peer.writeTo(2, peer.create("writer", "Readings", "Reading"), reading("0"));
        assertEquals("4", receive(subscriber).getStringProperty("JMSXGroupID"));

        MessageProducer producer = session.createProducer(topic);
        MapMessage message = session.createMapMessage();
        message.setInt("sensor", 1);
        message.setString("value", "fast");
        message.setString("text", "by map");
        JMSException refusal = assertThrows(JMSException.class, () -> producer.send(message));
        assertTrue(refusal.getMessage().contains("`value`"), refusal.getMessage());
        message.setShort("value", (short) 42);
        producer.send(message);
        peer.expect("{\"sensor\": 1, \"value\": 42, \"text\": \"by map\"}");
        assertEquals(42, ((MapMessage) receive(subscriber)).getInt("value"));
    }

    @Test
    void branchIsWrittenAtItsCommitEvenAfterACrash() throws Exception {
        Topic topic = new ActiveMQTopic("dds.Branches");
        peer.create("reader", "Branches", "Reading");
        awaitDiscovery("Before");

        XASession session = xaSession();
        MessageProducer producer = session.createProducer(topic);
        Branch misfit = Branch.run(session, () -> producer.send(session.createTextMessage(reading("true"))));
        XAException refusal = assertThrows(XAException.class, misfit::prepare);
        assertTrue(refusal.getMessage().contains("`value`"), refusal.getMessage());
        List<Branch> branches = new ArrayList<>();
        for (String value : List.of("1", "2", "3")) {
            branches.add(Branch.run(session, () -> producer.send(session.createTextMessage(reading(value)))).prepare());
        }
        branches.get(0).rollback();
        branches.get(1).commit();
        peer.expect("\"value\": 2");

        restart(Broker.Stop.SIGKILL);
        awaitDiscovery("After");
        branches.get(2).through(xaSession()).commit();
        peer.expect("\"value\": 3");
        assertFalse(peer.hasPrinted("\"value\": 1"));
    }

    /** The bridge knows the peer's readers once it hears a writer that the peer made later. */
    private void awaitDiscovery(String probe) throws Exception {
        MessageConsumer subscriber = consumer(new ActiveMQTopic("dds." + probe));
        peer.write(peer.create("writer", probe, "Reading"), reading("0"));
        receive(subscriber);
    }

    private static String reading(String value) {
        return "{\"sensor\":4,\"value\":" + value + ",\"text\":\"\"}";
    }

    private static String primitives(int i32) {
        return String.format(PRIMITIVES, i32);
    }
}
