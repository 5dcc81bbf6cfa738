package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import java.util.List;
import org.apache.activemq.ActiveMQConnection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** Temporary queues and topics, and the advisories that make request and reply work. */
class TemporaryDestinationTest extends BrokerCase {
    private static final String NO_ADVISORIES = "jms.watchTopicAdvisories=false";

    @ParameterizedTest(name = "topic {0}, responder connects first {1}")
    @CsvSource({"false,false", "false,true", "true,false", "true,true"})
    void requestGetsItsReply(boolean onTopic, boolean responderFirst) throws Exception {
        Queue service = queue();
        Session early = responderFirst ? session() : null;
        Session requester = session();
        Destination replies = temporary(requester, onTopic);
        MessageConsumer replyConsumer = requester.createConsumer(replies);
        Message request = requester.createTextMessage("ping");
        request.setJMSReplyTo(replies);
        requester.createProducer(service).send(request);

        Session responder = responderFirst ? early : session();
        Message received = receive(responder.createConsumer(service));
        Message reply = responder.createTextMessage("pong");
        reply.setJMSCorrelationID(received.getJMSMessageID());
        responder.createProducer(received.getJMSReplyTo()).send(reply);

        Message answer = receive(replyConsumer);
        assertEquals("pong", text(answer));
        assertEquals(request.getJMSMessageID(), answer.getJMSCorrelationID());
    }

    @Test
    void temporaryQueueKeepsMessagesUntilItsOwnerListens() throws Exception {
        Session owner = session();
        Queue queue = owner.createTemporaryQueue();
        produce(session(NO_ADVISORIES), queue, PERSISTENT, List.of("a", "b"));
        expect(owner.createConsumer(queue), "a", "b");
    }

    @ParameterizedTest(name = "topic {0}, {1}")
    @CsvSource({"false,delete", "false,close", "false,cut", "true,delete", "true,close", "true,cut"})
    void otherConnectionsLearnOfTheEnd(boolean onTopic, String ending) throws Exception {
        ActiveMQConnection watcher = connect();
        ActiveMQConnection owner = connect();
        Destination destination = temporary(session(owner), onTopic);
        Await.until("the creation is advised", () -> !isDeleted(watcher, destination));
        switch (ending) {
            case "delete" -> delete(destination);
            case "close" -> owner.close();
            default -> cut(owner);
        }
        Await.until("the removal is advised", () -> isDeleted(watcher, destination));
        Session session = session(watcher);
        MessageProducer producer = session.createProducer(null);
        // Over Core, such a send goes nowhere and succeeds.
        if (isClassicClient()) {
            assertThrows(InvalidDestinationException.class, () -> producer.send(destination, session.createMessage()));
        }
        ActiveMQConnection latecomer = connect();
        flush(latecomer);
        assertTrue(isDeleted(latecomer, destination));
    }

    @Test
    void brokerRefusesASendToADeletedQueue() throws Exception {
        TemporaryQueue queue = session().createTemporaryQueue();
        Session unaware = session(NO_ADVISORIES, "jms.alwaysSyncSend=true");
        MessageProducer producer = unaware.createProducer(queue);
        queue.delete();
        assertThrows(JMSException.class, () -> producer.send(unaware.createMessage()));
        assertEquals("usable", text(roundTrip(unaware, unaware.createTextMessage("usable"))));
    }

    private static void delete(Destination temporary) throws JMSException {
        if (temporary instanceof TemporaryQueue queue) {
            queue.delete();
        } else {
            ((TemporaryTopic) temporary).delete();
        }
    }

    private static Destination temporary(Session session, boolean topic) throws JMSException {
        return topic ? session.createTemporaryTopic() : session.createTemporaryQueue();
    }
}
