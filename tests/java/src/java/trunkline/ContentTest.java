package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Destination;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Broker;
import trunkline.support.Broker.Stop;
import trunkline.support.ExtensionCase;

/** Filters and routes that read a message's body, through the stock client. */
class ContentTest extends ExtensionCase {
    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                [[route]]
                from = "to.json"
                to = "as.json"
                body = "json"
                rename = { cust = "customer" }

                [[route]]
                from = "to.map"
                to = "as.map"
                body = "map"

                [[route]]
                from = "via.xml"
                to = "to.map"
                body = "xml"

                [[route]]
                from = "orders"
                to = "orders.large"
                filter = "body.total > 100"
                """);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            $body$total > 100                           | map json
            $body$order$total > 100                     | xml
            $body$items$1$sku = 'B2'                    | map json
            XQUERY 'body.items[0].sku = ''A1'''         | map json
            XQUERY 'XPATH ''/order[total = 250]'''      | xml
            $body$total IS NULL                         | xml plain
            $body$total <= 100 OR JMSType = 'plain'     | small plain
            """)
    void selectorReadsMapJsonAndXmlBodies(String selector, String expected) throws Exception {
        Topic topic = topic();
        Session session = session("jms.useCompression=true");
        MessageConsumer consumer = session.createConsumer(topic, "JMSType = 'end' OR (" + selector + ")");
        MessageProducer producer = session.createProducer(topic);
        MapMessage map = order(session, 250);
        if (isClassicClient()) {
            map.setObject("items", List.of(Map.of("sku", "A1"), Map.of("sku", "B2")));
        } else if (selector.contains("items")) {
            // Its maps hold no lists.
            expected = "json";
        }
        sendAs(producer, "map", map);
        sendAs(producer, "small", order(session, 5));
        sendAs(producer, "json", session.createTextMessage("""
                {"total": 250, "items": [{"sku": "A1"}, {"sku": "B2"}]}"""));
        sendAs(producer, "xml", session.createTextMessage("<order><total>250</total></order>"));
        sendAs(producer, "plain", session.createTextMessage("total 250"));
        sendAs(producer, "end", session.createMessage());

        List<String> types = new ArrayList<>();
        for (String type; !"end".equals(type = receive(consumer).getJMSType()); ) {
            types.add(type);
        }
        assertEquals(expected, String.join(" ", types));
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void selectorFollowsTheLatestOfOtherMessages(boolean onTopic) throws Exception {
        Destination quotes = onTopic ? topic() : queue();
        MessageConsumer consumer =
                session().createConsumer(quotes, "symbol = 'SUN' AND XQUERY 'LATEST(symbol = ''MS'', price) < 50'");
        send(quotes, "", Map.of("symbol", "MS", "price", 60));
        send(quotes, "MS is dear", Map.of("symbol", "SUN", "price", 1));
        send(quotes, "", Map.of("symbol", "MS", "price", 40));
        send(quotes, "MS is cheap", Map.of("symbol", "SUN", "price", 2));
        expect(consumer, "MS is cheap");
        send(quotes, "", Map.of("symbol", "MS", "price", 50));
        send(quotes, "MS is dear again", Map.of("symbol", "SUN", "price", 3));
        send(quotes, "", Map.of("symbol", "MS", "price", 49.5));
        send(quotes, "MS is cheap again", Map.of("symbol", "SUN", "price", 4));
        expect(consumer, "MS is cheap again");
    }

    @Test
    void invalidFilterThatTheClientLetsThroughIsRefused() throws Exception {
        Session session = session();
        assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue(), "XQUERY 'LATEST(a = 1'"));
    }

    @Test
    void routeConvertsAMapToJson() throws Exception {
        Session session = session();
        MapMessage map = order(session, 250);
        map.setStringProperty("cust", "ann");
        session.createProducer(new ActiveMQQueue("to.json")).send(map);
        Message converted = receive(consumer(new ActiveMQQueue("as.json")));
        assertEquals("{\"total\":250}", text(converted));
        assertEquals("ann", converted.getStringProperty("customer"));
        assertFalse(converted.propertyExists("cust"));
    }

    @Test
    void routeConvertsJsonToAMapWithItsTypes() throws Exception {
        send(new ActiveMQQueue("to.map"), """
                {"name": "größe", "count": 3, "price": 2.5, "open": true, "tags": ["a", "b"]}""");
        MapMessage map = assertInstanceOf(MapMessage.class, receive(consumer(new ActiveMQQueue("as.map"))));
        assertEquals("größe", map.getString("name"));
        assertEquals(3, map.getInt("count"));
        assertEquals(2.5, map.getDouble("price"));
        assertEquals(true, map.getObject("open"));
        if (isClassicClient()) {
            assertEquals(2, assertInstanceOf(List.class, map.getObject("tags")).size());
        } else {
            assertEquals("[\"a\",\"b\"]", map.getObject("tags"));
        }
    }

    @Test
    void mapComesBackFromXmlInATransactionAndAcrossACrash() throws Exception {
        Session session = session(SESSION_TRANSACTED);
        session.createProducer(new ActiveMQQueue("via.xml")).send(order(session, 250));
        session.commit();
        restart(Stop.SIGKILL);
        MapMessage map = assertInstanceOf(MapMessage.class, receive(consumer(new ActiveMQQueue("as.map"))));
        assertEquals(250, map.getInt("total"));
    }

    @Test
    void routeFiltersOnAMapAndLeavesItIntact() throws Exception {
        Session session = session();
        Queue orders = new ActiveMQQueue("orders");
        MessageProducer producer = session.createProducer(orders);
        producer.send(order(session, 5));
        producer.send(order(session, 250));
        assertEquals(250, ((MapMessage) receive(consumer(new ActiveMQQueue("orders.large")))).getObject("total"));
        assertEquals(5, ((MapMessage) receive(consumer(orders))).getObject("total"));
    }

    @Test
    void bodyThatCannotBeConvertedIsDeadLettered() throws Exception {
        Session session = session();
        Message sent = session.createObjectMessage("serialized");
        session.createProducer(new ActiveMQQueue("to.json")).send(sent);
        Message dead = receive(consumer(new ActiveMQQueue("ActiveMQ.DLQ")));
        assertEquals(sent.getJMSMessageID(), dead.getJMSMessageID());
        assertTrue(dead.getStringProperty("dlqDeliveryFailureCause").contains("convert"));
    }

    private static MapMessage order(Session session, int total) throws JMSException {
        MapMessage map = session.createMapMessage();
        map.setInt("total", total);
        return map;
    }

    private static void sendAs(MessageProducer producer, String type, Message message) throws JMSException {
        message.setJMSType(type);
        producer.send(message);
    }
}
