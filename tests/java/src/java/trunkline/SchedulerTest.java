package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_CRON;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_PERIOD;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_REPEAT;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_END_TIME;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_START_TIME;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Difference;

/** Scheduled delivery and its management. Times are checked only as lower bounds, which no slow machine breaks. */
class SchedulerTest extends DedicatedBrokerCase {
    private static final Topic MANAGEMENT = new ActiveMQTopic(AMQ_SCHEDULER_MANAGEMENT_DESTINATION);
    private static final long HOUR_MS = 3_600_000;

    private Queue queue;

    @BeforeEach
    void startWithNoJobs() throws Exception {
        queue = queue();
        manage("REMOVEALL", Map.of());
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {PERSISTENT, NON_PERSISTENT})
    void delayHoldsAMessageBackAndNoOther(int deliveryMode) throws Exception {
        send(queue, "distant", Map.of(AMQ_SCHEDULED_DELAY, HOUR_MS));
        Session session = session();
        Message sent = message(session, "soon", Map.of(AMQ_SCHEDULED_DELAY, 700L, "own", 42));
        session.createProducer(queue).send(sent, deliveryMode, 7, 0);

        MessageConsumer consumer = consumer(queue);
        Message delivered = receive(consumer);
        assertWaited(sent, 700);
        assertEquals("soon", text(delivered));
        assertEquals(42, delivered.getObjectProperty("own"));
        assertEquals(7, delivered.getJMSPriority());
        assertEquals(deliveryMode, delivered.getJMSDeliveryMode());
        String job = delivered.getStringProperty(AMQ_SCHEDULED_ID);
        assertNotNull(job);
        if (Difference.JOB_ID_IS_THE_MESSAGE_ID.applies()) {
            assertEquals(sent.getJMSMessageID(), job);
        }
        assertFalse(delivered.propertyExists(AMQ_SCHEDULED_DELAY));
        assertNothingLeft(consumer, queue);
    }

    @Test
    void repeatGivesOneMoreDeliveryThanItsCountEachWithItsOwnId() throws Exception {
        MessageConsumer consumer = consumer(queue);
        Message sent = send(queue, "tick",
                Map.of(AMQ_SCHEDULED_DELAY, 200L, AMQ_SCHEDULED_PERIOD, 300L, AMQ_SCHEDULED_REPEAT, 2));
        Set<String> ids = new HashSet<>();
        for (int repeat = 0; repeat <= 2; repeat++) {
            ids.add(receive(consumer).getJMSMessageID());
            assertWaited(sent, 200 + 300 * repeat);
        }
        assertEquals(3, ids.size());
        awaitJobs();
        assertNothingLeft(consumer, queue);
    }

    @Test
    void endlessRepeatRunsUntilItIsRemoved() throws Exception {
        MessageConsumer consumer = consumer(queue);
        sendUnchecked(Map.of(AMQ_SCHEDULED_PERIOD, 100L, AMQ_SCHEDULED_REPEAT, -1));
        String job = receive(consumer, 4).get(3).getStringProperty(AMQ_SCHEDULED_ID);
        manage("REMOVE", Map.of(AMQ_SCHEDULED_ID, job));
        awaitJobs();
    }

    @Test
    void topicDeliversToThoseWhoListenWhenItIsDue() throws Exception {
        Topic topic = topic();
        List<MessageConsumer> subscribers = List.of(consumer(topic), consumer(topic));
        Message sent = send(topic, "news", Map.of(AMQ_SCHEDULED_DELAY, "300"));
        for (MessageConsumer subscriber : subscribers) {
            expect(subscriber, "news");
            assertWaited(sent, 300);
        }
    }

    @Test
    void timeToLiveStartsAtDelivery() throws Exception {
        Session session = session();
        Message sent = message(session, "fresh", Map.of(AMQ_SCHEDULED_DELAY, 500L));
        session.createProducer(queue).send(sent, PERSISTENT, 4, HOUR_MS);
        assertTrue(receive(consumer(queue)).getJMSExpiration() >= sent.getJMSExpiration() + 500);
    }

    @Test
    void cronJobIsDueAtItsNextTime() throws Exception {
        ZonedDateTime due = ZonedDateTime.now().plusMinutes(20).truncatedTo(ChronoUnit.MINUTES);
        send(queue, "hourly", Map.of(AMQ_SCHEDULED_CRON, due.getMinute() + " * * * *"));
        long dueMs = due.toInstant().toEpochMilli();
        assertEquals(List.of(), jobs(span(0, dueMs - 1000)));
        assertEquals(List.of("hourly"), jobs(span(dueMs - 1000, dueMs + 1000)));
        assertHolds(queue);
    }

    @Test
    void browsingShowsJobsAndRemovalTakesOnlyTheNamedOne() throws Exception {
        send(queue, "first", Map.of(AMQ_SCHEDULED_DELAY, HOUR_MS));
        Message copy = browseJobs(Map.of()).get(0);
        assertEquals(HOUR_MS, copy.getLongProperty(AMQ_SCHEDULED_DELAY));
        assertEquals(queue, ((ActiveMQMessage) copy).getOriginalDestination());

        send(queue, "second", Map.of(AMQ_SCHEDULED_DELAY, 2 * HOUR_MS));
        assertEquals(List.of("first", "second"), jobs(Map.of()));
        manage("REMOVE", Map.of(AMQ_SCHEDULED_ID, "no such job"));
        manage("REMOVE", Map.of(AMQ_SCHEDULED_ID, copy.getStringProperty(AMQ_SCHEDULED_ID)));
        assertEquals(List.of("second"), jobs(Map.of()));
    }

    @Test
    void spanNarrowsBrowsingAndRemoval() throws Exception {
        long now = System.currentTimeMillis();
        for (int hours : new int[] {1, 3, 5}) {
            send(queue, hours + "h", Map.of(AMQ_SCHEDULED_DELAY, hours * HOUR_MS));
        }
        Map<String, String> middle = span(now + 2 * HOUR_MS, now + 4 * HOUR_MS);
        assertEquals(List.of("3h"), jobs(middle));
        manage("REMOVEALL", middle);
        assertEquals(List.of("1h", "5h"), jobs(Map.of()));
        manage("REMOVEALL", Map.of());
        assertEquals(List.of(), jobs(Map.of()));
    }

    @Test
    void onlyACommitSchedules() throws Exception {
        Session session = session(SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        producer.send(message(session, "rolled back", Map.of(AMQ_SCHEDULED_DELAY, HOUR_MS)));
        session.rollback();
        producer.send(message(session, "distant", Map.of(AMQ_SCHEDULED_DELAY, HOUR_MS)));
        producer.send(message(session, "soon", Map.of(AMQ_SCHEDULED_DELAY, 1L)));
        flush(connectionOf(session));
        assertEquals(List.of(), jobs(Map.of()));
        assertHolds(queue);
        session.commit();
        expect(consumer(queue), "soon");
        awaitJobs("distant");
    }

    @Test
    void jobsTheirRemovalAndTheirCompletionSurviveACrash() throws Exception {
        Session session = session(SESSION_TRANSACTED, "jms.alwaysSyncSend=true");
        send(queue, "done", Map.of(AMQ_SCHEDULED_DELAY, 1L));
        expect(session.createConsumer(queue), "done");
        session.commit();
        awaitJobs();
        session.createProducer(queue)
                .send(message(session, "distant", Map.of(AMQ_SCHEDULED_DELAY, HOUR_MS)), NON_PERSISTENT, 4, 0);
        session.commit();
        send(queue, "removed", Map.of(AMQ_SCHEDULED_DELAY, 2 * HOUR_MS));
        manage("REMOVE", Map.of(AMQ_SCHEDULED_ID, browseJobs(Map.of()).get(1).getStringProperty(AMQ_SCHEDULED_ID)));
        Message sent = send(queue, "due", Map.of(AMQ_SCHEDULED_DELAY, 1500L));

        restart(Stop.SIGKILL);
        MessageConsumer consumer = consumer(queue);
        expect(consumer, "due");
        assertWaited(sent, 1500);
        awaitJobs("distant");
        assertNothingLeft(consumer, queue);
    }

    @Test
    void repeatsGoOnAfterACrash() throws Exception {
        send(queue, "tick", Map.of(AMQ_SCHEDULED_DELAY, 1L, AMQ_SCHEDULED_PERIOD, 1500L, AMQ_SCHEDULED_REPEAT, 2));
        Session session = session();
        Await.until("the first is delivered", () -> !browse(session, queue, null).isEmpty());
        // ActiveMQ delivers and reschedules in two steps; a further job's delivery shows that both are over.
        Queue other = queue();
        send(other, "later", Map.of(AMQ_SCHEDULED_DELAY, 1L));
        expect(consumer(other), "later");

        restart(Stop.SIGKILL);
        awaitJobs();
        assertHolds(queue, "tick", "tick", "tick");
    }

    @ParameterizedTest(name = "{0} = {1}")
    @CsvSource({"AMQ_SCHEDULED_DELAY, soon", "AMQ_SCHEDULED_PERIOD, often", "AMQ_SCHEDULED_CRON, every day"})
    void invalidScheduleIsRefusedToItsSender(String property, String value) throws Exception {
        assertThrows(JMSException.class, () -> sendUnchecked(Map.of(property, value)));
        assertEquals(List.of(), jobs(Map.of()));
        assertHolds(queue);
    }

    private static void assertWaited(Message sent, long leastMs) throws JMSException {
        long waitedMs = System.currentTimeMillis() - sent.getJMSTimestamp();
        assertTrue(waitedMs >= leastMs, "delivered after only " + waitedMs + " ms");
    }

    private static Map<String, String> span(long fromMs, long untilMs) {
        return Map.of(AMQ_SCHEDULER_ACTION_START_TIME, "" + fromMs, AMQ_SCHEDULER_ACTION_END_TIME, "" + untilMs);
    }

    private void manage(String action, Map<String, String> arguments) throws JMSException {
        Map<String, String> properties = new HashMap<>(arguments);
        properties.put(AMQ_SCHEDULER_ACTION, action);
        send(MANAGEMENT, "", properties);
    }

    /** Sends a schedule past the Java client's own checks, as other clients can. */
    private void sendUnchecked(Map<String, ?> schedule) throws Exception {
        Session session = session();
        ActiveMQMessage message = (ActiveMQMessage) session.createTextMessage("unchecked");
        for (Map.Entry<String, ?> property : schedule.entrySet()) {
            message.setProperty(property.getKey(), property.getValue());
        }
        session.createProducer(queue).send(message);
    }

    private List<Message> browseJobs(Map<String, String> span) throws JMSException {
        Connection connection = connect();
        Session session = session(connection);
        Queue replies = session.createTemporaryQueue();
        Message request = message(session, "", span);
        request.setStringProperty(AMQ_SCHEDULER_ACTION, "BROWSE");
        request.setJMSReplyTo(replies);
        session.createProducer(MANAGEMENT).send(request);
        produce(session, replies, NON_PERSISTENT, List.of("end"));
        MessageConsumer consumer = session.createConsumer(replies);
        List<Message> copies = new ArrayList<>();
        for (Message copy; !"end".equals(text(copy = receive(consumer))); ) {
            copies.add(copy);
        }
        connection.close();
        return copies;
    }

    private List<String> jobs(Map<String, String> span) throws JMSException {
        return texts(browseJobs(span));
    }

    private void awaitJobs(String... texts) throws Exception {
        Await.until("the jobs are " + List.of(texts), () -> jobs(Map.of()).equals(List.of(texts)));
    }
}
