package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.produce;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker.Stop;
import trunkline.support.Difference;
import trunkline.support.PolicyCase;

/** Composite destinations and virtual topics that the configuration defines. */
class RouteTest extends PolicyCase {
    @Test
    void routeForwardsToQueuesAndTopicsAndKeepsNothing() throws Exception {
        MessageConsumer subscriber = consumer(new ActiveMQTopic("fan.news"));
        send(named("fan.in"), "one", "two");
        expect(subscriber, "one", "two");
        assertHolds(named("fan.a"), "one", "two");
        assertHolds(named("fan.b"), "one", "two");
        assertEquals(List.of(), browse(session(), named("fan.in"), null));
    }

    @Test
    void routeCanKeepTheOriginal() throws Exception {
        Topic tapped = new ActiveMQTopic("tap.in");
        MessageConsumer subscriber = consumer(tapped);
        send(tapped, "heard twice");
        expect(subscriber, "heard twice");
        assertHolds(named("tap.copy"), "heard twice");
    }

    @Test
    void everyFilterThatMatchesApplies() throws Exception {
        send(named("sort.in"), "eu", Map.of("region", "EU", "size", 1));
        send(named("sort.in"), "both", Map.of("region", "EU", "size", 10));
        send(named("sort.in"), "big", Map.of("size", 10));
        send(named("sort.in"), "neither", Map.of("region", "US"));
        assertHolds(named("sort.eu"), "eu", "both");
        assertHolds(named("sort.big"), "both", "big");
        assertEquals(Difference.UNROUTED_MESSAGES_STAY.choose(List.of("neither"), List.of()),
                browse(session(), named("sort.in"), null));
    }

    @Test
    void onlyCommittedSendsAreForwardedAcrossACrash() throws Exception {
        Session session = session(SESSION_TRANSACTED);
        produce(session, named("fan.in"), "rolled back");
        session.rollback();
        produce(session, named("fan.in"), "committed");
        session.commit();
        produce(session, named("fan.in"), "open");
        flush(connectionOf(session));

        restart(Stop.SIGKILL);
        assertHolds(named("fan.a"), "committed");
        assertHolds(named("fan.b"), "committed");
    }

    @Test
    void configuredVirtualTopicReplacesTheConvention() throws Exception {
        MessageConsumer worker = consumer(named("Worker.A.events.login"));
        Queue conventional = named("Consumer.A.VirtualTopic.login");
        MessageConsumer unfed = consumer(conventional);
        send(new ActiveMQTopic("events.login"), "event");
        send(new ActiveMQTopic("VirtualTopic.login"), "plain");
        expect(worker, "event");
        assertNothingLeft(unfed, conventional);
    }

    private static Queue named(String name) {
        return new ActiveMQQueue(name);
    }
}
