package trunkline.core;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.noise;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.TransactionRolledBackException;
import jakarta.jms.XASession;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.client.FailoverEventType;
import org.apache.activemq.artemis.core.client.impl.ClientSessionInternal;
import org.apache.activemq.artemis.core.protocol.core.CoreRemotingConnection;
import org.apache.activemq.artemis.core.protocol.core.impl.wireformat.Ping;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQDestination;
import org.apache.activemq.artemis.jms.client.ActiveMQTextMessage;
import org.apache.activemq.artemis.utils.UUIDGenerator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.BrokerCase;
import trunkline.support.Relay;

/** A client with a confirmation window, whose network fails while the broker runs on. */
class ReattachmentTest extends BrokerCase {
    private static final String REATTACHES = "reconnectAttempts=400&confirmationWindowSize=4096&jms.useAsyncSend=true";

    private BlockingQueue<FailoverEventType> events;
    private Relay relay;

    @ParameterizedTest(name = "the broker notices: {0}")
    @ValueSource(booleans = {true, false})
    void sendsThatNobodyWaitsForArriveOnce(boolean isNoticed) throws Exception {
        Queue queue = queue();
        // It would wait for credit that the relay has lost, and never get to the cut.
        Session session = session(relayed("producerWindowSize=10000000"));
        MessageProducer producer = session.createProducer(queue);
        for (int number = 0; number < 1000; number++) {
            producer.send(session.createTextMessage(Integer.toString(number)));
            switch (number % 250) {
                case 100 -> relay.loseReplies();
                case 120 -> relay.loseRequests();
                case 140 -> reconnect(isNoticed);
                default -> {}
            }
        }
        session.close();
        assertEquals(numbers(0, 1000), drain(queue));
    }

    @ParameterizedTest(name = "the broker notices: {0}")
    @ValueSource(booleans = {true, false})
    void consumersOfSeveralSessionsGetEachMessageOnce(boolean isNoticed) throws Exception {
        Queue queue = queue();
        Topic topic = topic();
        Connection connection = relayed();
        Session session = session(connection, CLIENT_ACKNOWLEDGE);
        Queue temporary = session.createTemporaryQueue();
        MessageConsumer ofQueue = session.createConsumer(queue), ofTopic = session(connection).createConsumer(topic);
        MessageConsumer ofTemporary = session(connection).createConsumer(temporary);
        send(queue, "held");
        expect(ofQueue, "held");
        relay.loseReplies();
        send(queue, "lost on the way");
        send(topic, numbers(0, 50));
        send(temporary, "reply");
        reconnect(isNoticed);
        send(topic, numbers(50, 60));
        expect(ofTopic, numbers(0, 60));
        expect(ofTemporary, "reply");
        expectDeliveries(ofQueue, "lost on the way#1");
        send(queue, "last");
        receive(ofQueue).acknowledge();
        connection.close();
        assertHolds(queue);
    }

    @Test
    void cutsInFullFlowLoseNothingAndDoubleNothing() throws Exception {
        Queue queue = queue();
        // No thread may be sending during a cut: the client could write that packet twice, and out of turn.
        Connection connection = relayed("consumerWindowSize=-1");
        Session sending = session(connection);
        MessageConsumer consumer = session(connection).createConsumer(queue);
        for (int round = 0; round < 10; round++) {
            produce(sending, queue, PERSISTENT, numbers(round * 1000, round * 1000 + 1000));
            expect(consumer, numbers(Math.max(0, round * 1000 - 500), round * 1000 + 500));
            reconnect(round % 2 == 0);
        }
        expect(consumer, numbers(9500, 10_000));
        connection.close();
        assertHolds(queue);
    }

    @Test
    void transactionGoesOnAndItsLostAnswerComes() throws Exception {
        Queue in = queue(), out = queue();
        send(in, "request");
        Session session = session(relayed(), SESSION_TRANSACTED);
        MessageConsumer results = consumer(out);
        expect(session.createConsumer(in), "request");
        MessageProducer producer = session.createProducer(out);
        producer.send(session.createTextMessage("before"));
        relay.loseRequests();
        producer.send(session.createTextMessage("during"));
        reconnect(true);
        relay.loseReplies();
        Future<?> commit = Await.inBackground(() -> {
            session.commit();
            return null;
        });
        expect(results, "before", "during");
        reconnect(true);
        Await.result(commit);
        session.close();
        assertNothingLeft(results, out);
        assertHolds(in);
    }

    @Test
    void branchGoesOnAndIsPreparedAndCommittedOnce() throws Exception {
        Queue in = queue(), out = queue();
        send(in, "request");
        relay = closeAfterTest(new Relay(broker));
        XASession session = xaSessionAt(relay.url(), REATTACHES), observer = xaSession();
        watch(connectionOf(session));
        MessageConsumer requests = session.createConsumer(in), results = consumer(out);
        MessageProducer producer = session.createProducer(out);
        Branch branch = Branch.run(session, () -> {
            expect(requests, "request");
            producer.send(session.createTextMessage("before"));
            relay.loseRequests();
            producer.send(session.createTextMessage("during"));
            reconnect(false);
        });
        relay.loseReplies();
        Future<?> prepare = Await.inBackground(branch::prepare);
        Await.until("it is prepared", () -> Branch.inDoubt(observer).contains(branch.xid()));
        reconnect(true);
        Await.result(prepare);
        relay.loseReplies();
        Future<?> commit = Await.inBackground(() -> {
            branch.commit();
            return null;
        });
        expect(results, "before", "during");
        reconnect(true);
        Await.result(commit);
        session.close();
        assertNothingLeft(results, out);
        assertHolds(in);
    }

    @Test
    void largeMessageIsSentAgainInItsPieces() throws Exception {
        Queue queue = queue();
        Session own = session();
        MessageConsumer consumer = session(relayed()).createConsumer(queue);
        relay.loseReplies();
        BytesMessage message = own.createBytesMessage();
        message.writeBytes(noise(3 << 20));
        own.createProducer(queue).send(message);
        reconnect(true);
        assertArrayEquals(noise(3 << 20), receive(consumer).getBody(byte[].class));
    }

    @Test
    void sessionsEndWithTheirTimeToLiveAndAreOpenedAfresh() throws Exception {
        Queue in = queue(), out = queue();
        send(in, "request");
        Session session = session(relayed(), SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(in);
        expect(consumer, "request");
        produce(session, out, "lost");
        outliveSessions(connectionOf(session), in, "request");
        assertThrows(TransactionRolledBackException.class, session::commit);
        produce(session, out, "kept");
        session.commit();
        assertHolds(out, "kept");
    }

    @Test
    void sessionThatWasOpenedAfreshIsReattachedInItsTurn() throws Exception {
        Queue queue = queue(), probe = queue();
        Session session = session(relayed(), CLIENT_ACKNOWLEDGE);
        send(probe, "held");
        expect(session.createConsumer(probe), "held");
        session.createConsumer(queue());
        MessageProducer producer = session.createProducer(queue);
        outliveSessions(connectionOf(session), probe, "held");
        produce(session, queue, PERSISTENT, numbers(0, 5));
        relay.loseRequests();
        for (String text : numbers(5, 10)) {
            producer.send(session.createTextMessage(text));
        }
        reconnect(true);
        session.close();
        assertEquals(numbers(0, 10), drain(queue));
    }

    /** The core API adds no metadata, so nothing tells this start from the one that ends a restoration. */
    @Test
    void sessionThatWasOpenedAfreshAndThenStartedDoublesNothing() throws Exception {
        Queue queue = queue(), probe = queue();
        send(probe, "held");
        ActiveMQConnection connection = relayed();
        expect(session(connection, CLIENT_ACKNOWLEDGE).createConsumer(probe), "held");
        var initial = (ClientSessionInternal) connection.getInitialSession();
        ClientSession core = initial.getSessionFactory().createSession(true, true);
        Session own = session();
        own.createProducer(queue);
        ClientProducer producer = core.createProducer(((ActiveMQDestination) queue).getSimpleAddress());
        outliveSessions(connection, probe, "held");
        core.start();
        MessageConsumer consumer = own.createConsumer(queue);
        for (String number : numbers(0, 3)) {
            ActiveMQTextMessage message = (ActiveMQTextMessage) own.createTextMessage(number);
            message.getCoreMessage().setUserID(UUIDGenerator.getInstance().generateUUID());
            producer.send(message.getCoreMessage());
            expect(consumer, number);
            reconnect(true);
        }
        core.close();
        assertNothingLeft(consumer, queue);
    }

    private ActiveMQConnection relayed(String... options) throws Exception {
        relay = closeAfterTest(new Relay(broker));
        ActiveMQConnection connection = open(relay.url(), REATTACHES, String.join("&", options));
        watch(connection);
        connection.start();
        return connection;
    }

    private void watch(ActiveMQConnection connection) throws Exception {
        events = new LinkedBlockingQueue<>();
        connection.setFailoverListener(events::add);
    }

    /**
     * Keeps the client away until the broker has taken back a message that it holds. The time to live is cut only now,
     * since a short one could end a healthy connection on a busy machine.
     */
    private void outliveSessions(ActiveMQConnection connection, Queue queue, String held) throws Exception {
        relay.refuseClients();
        var socket = (CoreRemotingConnection) ((ClientSessionInternal) connection.getInitialSession()).getConnection();
        socket.getChannel(0, -1).send(new Ping(100));
        expect(consumer(queue), held);
        relay.admitClients();
        awaitReconnection();
    }

    private void reconnect(boolean isNoticed) throws Exception {
        if (isNoticed) {
            relay.cut();
        } else {
            relay.cutUnnoticed();
        }
        awaitReconnection();
    }

    private void awaitReconnection() throws Exception {
        FailoverEventType event;
        do {
            event = Await.next(events);
        } while (event == FailoverEventType.FAILURE_DETECTED);
        assertEquals(FailoverEventType.FAILOVER_COMPLETED, event);
    }
}
