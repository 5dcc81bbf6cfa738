package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;
import trunkline.support.Messages;

/** Logins, discovery, losses and clients that vanish, over HTTP and UDP. */
class TunnelFaultTest extends ExtensionCase {
    private static final String GENERATION = Session.class.getName().split("\\.")[0];

    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                listeners = [
                  "tcp://:61616?discoveryUri=multicast://default?group=tcp-%1$s",
                  "stomp://:61613",
                  "http://:8080?discoveryUri=multicast://default?group=http-%1$s",
                  "udp://:61616?discoveryUri=multicast://default?group=udp-%1$s",
                  "openwire+http://:8081?transport.readCheckTime=4000",
                  "udp://:8081?transport.readCheckTime=4000&wireFormat.version=11",
                ]
                [security]
                user = [{ name = "app", password = "app-secret" }]
                """.formatted(GENERATION));
    }

    private String url(String scheme) {
        return scheme + "://" + broker.address() + ":" + (scheme.equals("http") ? 8080 : 61616);
    }

    private ActiveMQConnection logIn(String url, String password) throws JMSException {
        Connection connection = new ActiveMQConnectionFactory(url).createConnection("app", password);
        ((ActiveMQConnection) connection).setCloseTimeout(1000);
        TunnelTest.bePatient((ActiveMQConnection) connection);
        closeAfterTest((AutoCloseable) () -> {
            try {
                connection.close();
            } catch (JMSException alreadyBroken) {
                // Several tests break theirs.
            }
        });
        connection.start();
        return (ActiveMQConnection) connection;
    }

    private Session sessionAt(String url) throws JMSException {
        return session(logIn(url, "app-secret"));
    }

    @Test
    void wrongPasswordIsRefused() {
        assertThrows(JMSSecurityException.class, () -> logIn(url("udp"), "wrong"));
        String said = assertThrows(JMSException.class, () -> logIn(url("http"), "wrong")).getMessage();
        assertTrue(said.startsWith("SecurityException: "), said);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "http", "udp"})
    void discoveryFindsTheListener(String scheme) throws Exception {
        // By itself the client passes over loopback, which is all that there is here.
        String url = "discovery:(multicast://default?joinNetworkInterface=lo&networkInterface=lo&group=%s-%s)"
                .formatted(scheme, GENERATION);
        ActiveMQConnection connection = logIn(url, "app-secret");
        assertTrue(connection.getTransport().toString().contains(scheme + "://"), connection.getTransport()::toString);
        Session session = session(connection);
        String text = "found".repeat(5000);
        assertEquals(text, Messages.text(roundTrip(session, session.createTextMessage(text))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"http://%s:8081", "udp://%s:8081?wireFormat.version=11"})
    void messagesOfAClientThatVanishesGoToAnother(String url) throws Exception {
        Queue queue = queue();
        // The first client over HTTP loads classes for seconds between two polls, so it takes the patient listener.
        Session heir = sessionAt(url("http"));
        ActiveMQConnection connection = logIn(url.formatted(broker.address()), "app-secret");
        Session session = session(connection, Session.CLIENT_ACKNOWLEDGE);
        Messages.produce(session, queue, "held");
        Messages.expect(session.createConsumer(queue), "held");
        connection.getTransport().stop();
        Messages.expectDeliveries(heir.createConsumer(queue), "held#2");
    }

    @Test
    void lostDatagramsAreSentAgain() throws Exception {
        DatagramSocket relay = closeAfterTest(new DatagramSocket(new InetSocketAddress(broker.address(), 0)));
        Await.inBackground(() -> loseEveryTenth(relay, new InetSocketAddress(broker.address(), 61616)));
        Session session = sessionAt("udp://" + broker.address() + ":" + relay.getLocalPort());
        Queue queue = queue();
        MessageConsumer consumer = session.createConsumer(queue);
        for (int round = 0; round < 5; round++) {
            List<String> texts = Messages.numbers(round, round + 3).stream().map(it -> it.repeat(5000)).toList();
            Messages.produce(session, queue, DeliveryMode.NON_PERSISTENT, texts);
            Messages.expect(consumer, texts);
        }
    }

    @Test
    void clientsAreToldOfAStop() throws Exception {
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        logIn(url("http"), "app-secret").setExceptionListener(failures::add);
        logIn(url("udp"), "app-secret").setExceptionListener(failures::add);
        restart(Broker.Stop.SIGTERM);
        List<String> said = List.of(Await.next(failures).getMessage(), Await.next(failures).getMessage());
        assertEquals(1, said.stream().filter(it -> it.contains("GET")).count(), said::toString);
    }

    private static Object loseEveryTenth(DatagramSocket relay, SocketAddress server) throws IOException {
        Random random = new Random(13);
        for (SocketAddress client = null; ; ) {
            DatagramPacket packet = new DatagramPacket(new byte[8192], 8192);
            relay.receive(packet);
            boolean isFromServer = packet.getSocketAddress().equals(server);
            client = isFromServer ? client : packet.getSocketAddress();
            packet.setSocketAddress(isFromServer ? client : server);
            if (random.nextInt(10) > 0) {
                relay.send(packet);
            }
        }
    }
}
