package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.text;

import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ConnectionId;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.KeepAliveInfo;
import org.apache.activemq.command.Response;
import org.junit.jupiter.api.Test;
import trunkline.support.Await;
import trunkline.support.BrokerCase;
import trunkline.support.RawOpenWire;

/** Keep-alives in both directions. */
class KeepAliveTest extends BrokerCase {
    /** Longer than this JVM stands still for a collection on a busy machine. */
    private static final int INACTIVITY_MS = 4000;

    @Test
    void idleClientsStayWhileASilentOneIsDropped() throws Exception {
        Session idle = session(
                "wireFormat.maxInactivityDuration=" + INACTIVITY_MS,
                "wireFormat.maxInactivityDurationInitalDelay=" + INACTIVITY_MS);
        RawOpenWire withoutKeepAlives = closeAfterTest(new RawOpenWire(broker));
        withoutKeepAlives.handshake(0);

        // With the longer period, this one's end shows that the others have outlived theirs.
        RawOpenWire silent = closeAfterTest(new RawOpenWire(broker));
        silent.handshake(2 * INACTIVITY_MS);
        List<Object> heard = silent.readUntilClosed();
        assertTrue(heard.stream().anyMatch(KeepAliveInfo.class::isInstance), heard::toString);

        assertEquals("still here", text(roundTrip(idle, idle.createTextMessage("still here"))));
        ConnectionInfo login = new ConnectionInfo(new ConnectionId(uniqueName()));
        login.setClientId(uniqueName());
        login.setResponseRequired(true);
        withoutKeepAlives.send(login);
        assertFalse(withoutKeepAlives.read(Response.class).isException());
    }

    @Test
    void keepAliveThatAsksForAnAnswerGetsOne() throws Exception {
        RawOpenWire client = closeAfterTest(new RawOpenWire(broker));
        client.handshake(10 * Await.PATIENCE_MS);
        KeepAliveInfo question = new KeepAliveInfo();
        question.setResponseRequired(true);
        client.send(question);
        assertFalse(client.read(KeepAliveInfo.class).isResponseRequired());
    }
}
