package trunkline.core;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.produce;

import jakarta.jms.InvalidClientIDException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.TransactionRolledBackException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.artemis.api.core.client.FailoverEventType;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** A client that reconnects to the same address. */
class ReconnectionTest extends DedicatedBrokerCase {
    /** A client that reaches a dying process's port once more waits out a call, which is 30 s by default. */
    static final String SHORT_CALLS = "callTimeout=8000";
    private static final String RECONNECTS = "reconnectAttempts=400&" + SHORT_CALLS;

    @ParameterizedTest
    @ValueSource(strings = {"confirmationWindowSize=-1", "confirmationWindowSize=1000"})
    void consumersAndProducersGoOnAfterACrash(String confirmations) throws Exception {
        Queue queue = queue();
        Topic topic = topic();
        String client = clientId(uniqueName());
        ActiveMQConnection connection = connect(RECONNECTS, confirmations, client);
        Session session = session(connection);
        Queue temporary = session.createTemporaryQueue();
        MessageConsumer ofQueue = session.createConsumer(queue), ofTemporary = session.createConsumer(temporary);
        MessageConsumer[] subscribers = {
            session.createConsumer(topic, "JMSPriority = 4", true),
            session.createDurableConsumer(topic, "durable", null, true),
            session.createSharedConsumer(topic, "shared", "colour IS NULL AND JMSPriority > 0")
        };
        BlockingQueue<FailoverEventType> events = watch(connection);
        restart(Stop.SIGKILL);
        awaitFailover(events);
        produce(session, queue, "own");
        send(temporary, "reply");
        produce(session, topic, "local");
        send(topic, "news");
        expect(ofQueue, "own");
        expect(ofTemporary, "reply");
        expect(subscribers[0], "news");
        expect(subscribers[1], "news");
        expect(subscribers[2], "local", "news");
        assertThrows(InvalidClientIDException.class, () -> connect(client));
    }

    @Test
    void transactionThatSpansALostConnectionIsRolledBack() throws Exception {
        Queue in = queue(), out = queue();
        send(in, "request");
        ActiveMQConnection connection = connect(RECONNECTS);
        Session session = session(connection, SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(in);
        expect(consumer, "request");
        produce(session, out, "lost");
        BlockingQueue<FailoverEventType> events = watch(connection);
        restart(Stop.SIGKILL);
        awaitFailover(events);
        assertThrows(TransactionRolledBackException.class, session::commit);
        expect(consumer, "request");
        produce(session, out, "reply");
        session.commit();
        assertHolds(out, "reply");
    }

    static BlockingQueue<FailoverEventType> watch(ActiveMQConnection connection) throws Exception {
        BlockingQueue<FailoverEventType> events = new LinkedBlockingQueue<>();
        connection.setFailoverListener(events::add);
        return events;
    }

    static void awaitFailover(BlockingQueue<FailoverEventType> events) throws Exception {
        FailoverEventType event;
        do {
            event = Await.next(events);
        } while (event == FailoverEventType.FAILURE_DETECTED);
        assertEquals(FailoverEventType.FAILOVER_COMPLETED, event);
    }
}
