package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.text;

import jakarta.jms.InvalidSelectorException;
import jakarta.jms.Session;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.SessionInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;

/** The client checks selectors itself, so this hands the broker a ConsumerInfo directly. */
class InvalidSelectorTest extends BrokerCase {
    @ParameterizedTest
    @ValueSource(strings = {
        "size =", "(size = 1", "size = 1 1", "colour = 'open", "size == 1", "size BETWEEN 1", "colour IN ()",
        "colour LIKE 5", "colour LIKE 'a' ESCAPE 'ab'", "1 + 1", "AND = 1"
    })
    void brokerRefusesAnInvalidSelector(String selector) throws Exception {
        ActiveMQConnection connection = connect();
        Session session = session(connection);
        SessionInfo rawSession = new SessionInfo(connection.getConnectionInfo(), 1000);
        connection.syncSendPacket(rawSession);
        ConsumerInfo consumer = new ConsumerInfo(rawSession, 1);
        consumer.setDestination(queue());
        consumer.setSelector(selector);
        assertThrows(InvalidSelectorException.class, () -> connection.syncSendPacket(consumer));
        assertEquals("usable", text(roundTrip(session, session.createTextMessage("usable"))));
    }
}
