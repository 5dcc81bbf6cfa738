package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.text;

import jakarta.jms.Connection;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.Session;
import org.junit.jupiter.api.Test;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** Logins and client ids. */
class ConnectionTest extends BrokerCase {
    @Test
    void anyLoginIsAdmittedWhenNoUsersAreConfigured() throws Exception {
        Session session = session("jms.userName=anyone", "jms.password=anything");
        assertEquals("in", text(roundTrip(session, session.createTextMessage("in"))));
    }

    @Test
    void clientIdInUseIsRefusedAndItsOwnerCarriesOn() throws Exception {
        String id = clientId(uniqueName());
        Session owner = session(id);
        assertThrows(InvalidClientIDException.class, () -> connect(id));
        assertThrows(InvalidClientIDException.class, () -> connect(id), "a refusal must not free the id");
        assertEquals("mine", text(roundTrip(owner, owner.createTextMessage("mine"))));
    }

    @Test
    void clientIdIsFreeOnceCloseReturns() throws Exception {
        String id = uniqueName();
        for (int i = 0; i < 5; i++) {
            Connection connection = connect(clientId(id));
            assertEquals(id, connection.getClientID());
            connection.close();
        }
    }

    @Test
    void clientIdIsFreedByALostConnection() throws Exception {
        String id = clientId(uniqueName());
        cut(connect(id));
        Await.until("the client id is free", () -> {
            try {
                return connect(id).isStarted();
            } catch (InvalidClientIDException stillHeld) {
                return false;
            }
        });
    }
}
