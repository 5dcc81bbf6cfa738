package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.receive;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import trunkline.support.Await;
import trunkline.support.PolicyCase;

/** The destinations of ActiveMQ's statistics plugin. */
class StatisticsTest extends PolicyCase {
    private static final String PREFIX = "ActiveMQ.Statistics.";

    private MessageConsumer ask(Destination to, Map<String, ?> properties) throws JMSException {
        Session session = session();
        Message request = message(session, "", properties);
        request.setJMSReplyTo(session.createTemporaryQueue());
        request.setJMSCorrelationID("asked");
        MessageConsumer replies = session.createConsumer(request.getJMSReplyTo());
        session.createProducer(null).send(to, request);
        return replies;
    }

    private static List<Object> fields(Message reply, String names) throws JMSException {
        List<Object> values = new ArrayList<>();
        for (String name : names.split(" ")) {
            values.add(((MapMessage) reply).getObject(name));
        }
        return values;
    }

    @Test
    void queueReportsItsCounts() throws Exception {
        ActiveMQQueue queue = queue();
        send(queue, "a", "b", "c");
        Session session = session(Session.CLIENT_ACKNOWLEDGE);
        receive(session.createConsumer(queue)).acknowledge();
        session.createProducer(queue);
        Destination statistics = new ActiveMQQueue(PREFIX + "Destination." + queue.getQueueName());
        String names = "size enqueueCount dequeueCount dispatchCount inflightCount consumerCount producerCount";
        List<Long> expected = List.of(2L, 3L, 1L, 3L, 2L, 1L, 1L);
        Await.until("the counts", () -> expected.equals(fields(receive(ask(statistics, Map.of())), names)));

        String timestamp = PREFIX + "Destination.Include.First.Message.Timestamp";
        MapMessage reply = (MapMessage) receive(ask(statistics, Map.of(timestamp, true)));
        assertEquals(List.of(queue.toString(), "localhost"), fields(reply, "destinationName brokerName"));
        assertEquals(List.of("asked", "Advisory"), List.of(reply.getJMSCorrelationID(), reply.getJMSType()));
        assertTrue(reply.getLong("firstMessageTimestamp") > 0);
    }

    @Test
    void wildcardGetsAReplyForEachAndAnEmptyLastOne() throws Exception {
        String name = uniqueName();
        send(new ActiveMQQueue(name + ".a"), "1");
        send(new ActiveMQQueue(name + ".b"), "1", "2");
        Map<String, ?> endWithNull = Map.of(PREFIX + "Destination.List.End.With.Null", true);
        MessageConsumer replies = ask(new ActiveMQQueue(PREFIX + "Destination." + name + ".>"), endWithNull);
        Map<Object, Object> sizes = new HashMap<>();
        for (Message reply : receive(replies, 2)) {
            sizes.put(((MapMessage) reply).getString("destinationName"), ((MapMessage) reply).getObject("size"));
        }
        assertEquals(Map.of("queue://" + name + ".a", 1L, "queue://" + name + ".b", 2L), sizes);
        assertFalse(((MapMessage) receive(replies)).getMapNames().hasMoreElements());
    }

    @Test
    void topicIsAskedAboutOnATopic() throws Exception {
        ActiveMQTopic topic = topic();
        MessageConsumer subscriber = consumer(topic);
        send(topic, "a", "b");
        expect(subscriber, "a", "b");
        Message reply = receive(ask(new ActiveMQTopic(PREFIX + "Destination." + topic.getTopicName()), Map.of()));
        assertEquals(List.of(topic.toString(), 2L, 1L), fields(reply, "destinationName enqueueCount consumerCount"));
    }

    @Test
    void brokerReportsEveryFieldWithItsType() throws Exception {
        Message reply = receive(ask(new ActiveMQQueue(PREFIX + "Broker"), Map.of()));
        Map<Class<?>, String> types = Map.of(
                String.class, "brokerName brokerId openwire stomp ssl stomp+ssl vm dataDirectory",
                Integer.class, "memoryPercentUsage storePercentUsage tempPercentUsage",
                Double.class, "averageEnqueueTime minEnqueueTime maxEnqueueTime",
                Long.class, "size enqueueCount dequeueCount dispatchCount expiredCount inflightCount messagesCached "
                        + "averageMessageSize consumerCount producerCount memoryUsage memoryLimit storeUsage "
                        + "storeLimit tempUsage tempLimit");
        for (Map.Entry<Class<?>, String> type : types.entrySet()) {
            assertTrue(fields(reply, type.getValue()).stream().allMatch(type.getKey()::isInstance), type.getValue());
        }
    }

    @Test
    void eachConsumerIsReported() throws Exception {
        ActiveMQQueue queue = queue();
        send(queue, "a");
        String id = uniqueName();
        receive(session(Session.CLIENT_ACKNOWLEDGE, clientId(id), prefetch(7)).createConsumer(queue, "1 = 1"));
        MessageConsumer replies = ask(new ActiveMQQueue(PREFIX + "Subscription"), Map.of());
        Message reply;
        do {
            reply = receive(replies);
        } while (!fields(reply, "destinationName").contains(queue.getQueueName()));
        String names = "clientId selector prefetchSize dispatchedQueueSize dispatchedCounter dequeueCounter exclusive";
        assertEquals(List.of(id, "1 = 1", 7, 1L, 1L, 0L, false), fields(reply, names));
    }
}
