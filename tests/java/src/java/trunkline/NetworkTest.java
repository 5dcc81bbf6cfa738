package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQTempDestination;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;

/** Three brokers in a line, with clients at both ends. The inherited helpers talk to the near one. */
class NetworkTest extends ExtensionCase {
    private Broker middle;
    private Broker far;

    @Override
    protected Broker newBroker() throws Exception {
        middle = Broker.configured("", "--name", "middle");
        String link = "static:(" + middle.url() + ")?duplex=true";
        far = Broker.configured("", "--name", "far", "--network", link);
        return Broker.configured("", "--name", "near", "--network", link);
    }

    @AfterEach
    void checkOthers() {
        middle.assertHealthy();
        far.assertHealthy();
    }

    @AfterAll
    void closeOthers() {
        if (far != null) {
            middle.close();
            far.close();
        }
    }

    private Session farSession(int mode, String... options) throws JMSException {
        ActiveMQConnection connection = open(far.url(), options);
        connection.start();
        return session(connection, mode);
    }

    private Session farSession(String... options) throws JMSException {
        return farSession(Session.AUTO_ACKNOWLEDGE, options);
    }

    /** Demand travels ahead of later messages, so the near broker then knows all that the far one wants. */
    private void awaitDemand() throws JMSException {
        Queue probe = queue();
        produce(farSession(), probe, "probe");
        expect(consumer(probe), "probe");
    }

    @Test
    void messageKeepsItsHeadersAndASelectorLeavesTheRestBehind() throws Exception {
        Queue queue = queue();
        MessageConsumer red = farSession().createConsumer(queue, "colour = 'red'");
        send(queue, "stays", Map.of("colour", "blue"));
        Message sent = send(queue, "goes", Map.of("colour", "red", "size", 7));
        Message received = receive(red);
        assertEquals("goes", text(received));
        assertEquals(7, received.getObjectProperty("size"));
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(sent.getJMSTimestamp(), received.getJMSTimestamp());
        assertEquals(queue, received.getJMSDestination());
        assertHolds(queue, "stays");
    }

    @Test
    void messagesFollowTheirConsumerThereAndBack() throws Exception {
        Queue queue = queue();
        send(queue, "a", "b");
        Session away = farSession(Session.CLIENT_ACKNOWLEDGE);
        expectDeliveries(away.createConsumer(queue), "a#1", "b#1");
        finish(away);
        expectDeliveries(consumer(queue), "a#2", "b#2");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 1000})
    void backlogArrivesInOrder(int prefetch) throws Exception {
        Queue queue = queue();
        Session sender = session(Session.SESSION_TRANSACTED);
        produce(sender, queue, PERSISTENT, numbers(0, 100));
        sender.commit();
        expect(farSession(prefetch(prefetch)).createConsumer(queue), numbers(0, 100));
    }

    @Test
    void consumerThatPollsWithoutWaitingIsServed() throws Exception {
        Queue queue = queue();
        send(queue, "a");
        MessageConsumer consumer = farSession(prefetch(0)).createConsumer(queue);
        Await.until("a poll finds the message", () -> consumer.receiveNoWait() != null);
    }

    @ParameterizedTest(name = "topic {0}")
    @ValueSource(booleans = {false, true})
    void requestGetsItsReplyAtTheFirstTry(boolean onTopic) throws Exception {
        Queue service = queue();
        Session responder = farSession();
        MessageConsumer requests = responder.createConsumer(service);
        Session requester = session();
        List<ActiveMQTempDestination> used = new ArrayList<>();
        for (String number : numbers(0, 20)) {
            Destination replies = onTopic ? requester.createTemporaryTopic() : requester.createTemporaryQueue();
            MessageConsumer replyConsumer = requester.createConsumer(replies);
            Message request = requester.createMessage();
            request.setJMSReplyTo(replies);
            requester.createProducer(service).send(request);
            produce(responder, receive(requests).getJMSReplyTo(), number);
            expect(replyConsumer, number);
            replyConsumer.close();
            ((ActiveMQTempDestination) replies).delete();
            used.add((ActiveMQTempDestination) replies);
        }
        awaitDemand();
        Await.until("their removal is advised", () -> used.stream().allMatch(connectionOf(responder)::isDeleted));
    }

    @Test
    void durableSubscriptionCollectsWhileItsBrokerIsDown() throws Exception {
        Topic topic = topic();
        Session first = farSession(clientId("owner"));
        first.createDurableSubscriber(topic, "kept");
        awaitDemand();
        connectionOf(first).close();
        send(topic, "a");
        far.kill();
        send(topic, "b");
        restart(Broker.Stop.SIGKILL);
        send(topic, "c");
        far.start();
        MessageConsumer again = farSession(clientId("owner")).createDurableSubscriber(topic, "kept");
        expect(again, "a", "b", "c");
        assertNothingLeft(again, topic);
    }
}
