package trunkline.hornetq;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.receive;

import java.util.List;
import java.util.Map;
import javax.jms.Connection;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.hornetq.jms.client.HornetQQueue;
import org.junit.jupiter.api.Test;
import trunkline.support.BrokerCase;

/** HornetQ's prefixes and property names are its own affair: an OpenWire client sees neither. */
class NamesTest extends BrokerCase {
    @Test
    void requestAndReplyCrossToOpenWire() throws Exception {
        HornetQQueue service = queue();
        Session requester = session();
        Message request = message(requester, "ping", Map.of("JMSXGroupID", "group", "JMSXGroupSeq", 3));
        request.setJMSReplyTo(requester.createTemporaryQueue());
        MessageConsumer replies = requester.createConsumer(request.getJMSReplyTo());
        requester.createProducer(service).send(request);

        Connection classic = new ActiveMQConnectionFactory(broker.url()).createConnection();
        closeAfterTest((AutoCloseable) classic::close);
        classic.start();
        Session responder = session(classic);
        Message received = receive(responder.createConsumer(responder.createQueue(service.getName())));
        assertEquals(List.of("group", 3, request.getJMSMessageID()),
                List.of(received.getStringProperty("JMSXGroupID"), received.getIntProperty("JMSXGroupSeq"), received.getJMSMessageID()));
        Message reply = message(responder, "pong", Map.of("JMSXGroupID", "back"));
        reply.setJMSReplyTo(responder.createQueue(service.getName()));
        responder.createProducer(received.getJMSReplyTo()).send(reply);

        Message answer = receive(replies);
        assertEquals(List.of("back", service, request.getJMSReplyTo()),
                List.of(answer.getStringProperty("JMSXGroupID"), answer.getJMSReplyTo(), answer.getJMSDestination()));
    }

    @Test
    void messageWithoutAnAddressGoesToTheSessionsFirst() throws Exception {
        HornetQQueue first = queue(), second = queue();
        Session session = session();
        for (HornetQQueue queue : List.of(first, second, first)) {
            session.createProducer(queue).send(session.createTextMessage(queue.getName()));
        }
        expect(consumer(first), first.getName(), first.getName());
        assertHolds(second, second.getName());
    }
}
