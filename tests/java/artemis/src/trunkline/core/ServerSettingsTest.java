package trunkline.core;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;

import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.activemq.artemis.api.core.ActiveMQSecurityException;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Broker;
import trunkline.support.DedicatedBrokerCase;

/** What needs Trunkline's configuration: users, TLS, policies and standbys. */
class ServerSettingsTest extends DedicatedBrokerCase {
    @TempDir
    private static Path directory;

    @Override
    protected Broker newBroker() throws Exception {
        assumeFalse(Broker.isArtemis());
        Process keytool = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair", "-keyalg", "RSA", "-dname", "CN=broker", "-storepass", "changeit", "-keystore", keyStore()).start();
        assertEquals(0, keytool.waitFor());
        return Broker.configured("""
                listeners = ["auto://:61616", "stomp://:61613", "auto+ssl://:61617", "core+ssl://:61618"]
                tls = { certificate = '%s', password = "changeit" }
                [[policy]]
                match = "full.>"
                max_messages = 2
                [[policy]]
                match = "impatient.>"
                max_deliveries = 2
                [security]
                user = [{ name = "boss", password = "boss-secret" }, { name = "guest", password = "guest-secret" }]
                [[security.rule]]
                match = ["queue://>", "topic://>"]
                read = "user:boss"
                write = "user:boss"
                admin = "user:boss"
                [[security.rule]]
                match = "queue://open.>"
                write = "*"
                """.formatted(keyStore()));
    }

    @Test
    void badLoginIsRefused() throws Exception {
        for (String login : List.of("user=boss&password=wrong", "user=stranger&password=x", "retryInterval=1")) {
            assertThrows(JMSSecurityException.class, () -> connectTo(broker.url() + "?" + login));
        }
        var sessions = ((ActiveMQConnection) as("boss", "")).getSessionFactory();
        assertThrows(ActiveMQSecurityException.class, () -> sessions.createSession("guest", "wrong", false, true, true, false, 0));
    }

    @Test
    void rightsAreHeldTo() throws Exception {
        Session boss = session(as("boss", "")), guest = session(as("guest", ""));
        Queue closed = queue(), open = queue("open");
        Topic topic = topic();
        MessageConsumer consumer = boss.createConsumer(open);
        boss.createConsumer(closed);
        boss.createSharedDurableConsumer(topic, "theirs");
        assertThrows(JMSSecurityException.class, () -> produce(guest, closed, "refused"));
        assertThrows(JMSSecurityException.class, () -> produce(guest, queue("open"), "it may not create one"));
        assertThrows(JMSSecurityException.class, () -> guest.createConsumer(open));
        assertThrows(JMSSecurityException.class, () -> guest.createConsumer(topic));
        assertThrows(JMSSecurityException.class, () -> guest.createSharedDurableConsumer(topic, "theirs"));
        guest.createProducer(open).send(message(guest, "allowed", Map.of("JMSXUserID", "boss")));
        assertEquals("guest", receive(consumer).getStringProperty("JMSXUserID"));
    }

    @ParameterizedTest
    @ValueSource(ints = {61617, 61618})
    void messageArrivesOverTls(int port) throws Exception {
        Session session = session(connectTo("tcp://%s:%d?sslEnabled=true&verifyHost=false&trustStorePath=%s&trustStorePassword=changeit&%s"
                .formatted(broker.address(), port, keyStore(), login("boss"))));
        Queue queue = queue();
        produce(session, queue, "secret");
        expect(session.createConsumer(queue), "secret");
    }

    @Test
    void fullQueueHoldsUpOnlyItsOwnProducer() throws Exception {
        Connection connection = as("boss", "&producerWindowSize=1000");
        Queue full = queue("full"), other = queue();
        Session held = session(connection), free = session(connection);
        free.createProducer(full).close();
        Future<Object> sending = Await.inBackground(() -> {
            produce(held, full, DeliveryMode.NON_PERSISTENT, numbers(0, 100));
            return null;
        });
        Await.until("the queue is full", () -> trunkline.support.Messages.browse(free, full, null).size() == 2);
        produce(free, other, "passes");
        expect(free.createConsumer(other), "passes");
        assertFalse(sending.isDone());
        expect(free.createConsumer(full), numbers(0, 100));
        Await.result(sending);
    }

    @Test
    void policyLimitsDeliveries() throws Exception {
        Session session = session(as("boss", ""), SESSION_TRANSACTED);
        Queue queue = queue("impatient");
        produce(session, queue, "poison", "next");
        session.commit();
        for (String delivery : List.of("poison#1", "poison#2", "next#1")) {
            try (MessageConsumer consumer = session.createConsumer(queue)) {
                expectDeliveries(consumer, delivery);
            }
            session.rollback();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"reconnectAttempts=400", "failoverAttempts=400"})
    void clientFailsOverToAStandbyThatItWasNotGiven(String option) throws Exception {
        Broker standby = closeAfterTest(Broker.dedicated());
        Broker active = closeAfterTest(Broker.configured(
                "listeners = ['auto://:61616?standby=%s:61616', 'stomp://:61613']".formatted(standby.address())));
        Connection connection = connectTo(active.url() + "?ha=true&retryInterval=50&" + ReconnectionTest.SHORT_CALLS + "&" + option);
        Queue queue = queue();
        MessageConsumer consumer = session(connection).createConsumer(queue);
        var events = ReconnectionTest.watch((ActiveMQConnection) connection);
        active.kill();
        ReconnectionTest.awaitFailover(events);
        produce(session(connectTo(standby.url())), queue, "from the standby");
        expect(consumer, "from the standby");
    }

    @ParameterizedTest(name = "connected first {0}")
    @ValueSource(booleans = {false, true})
    void standbyOnTheSameMachineNeedsNoSetting(boolean connectsFirst) throws Exception {
        Broker active = closeAfterTest(Broker.dedicated());
        String url = active.url() + "?ha=true&retryInterval=50&reconnectAttempts=400&" + ReconnectionTest.SHORT_CALLS;
        Connection early = connectsFirst ? connectTo(url) : null;
        closeAfterTest(active.standby());
        Connection connection = connectsFirst ? early : connectTo(url);
        Session session = session(connection);
        Queue queue = queue();
        produce(session, queue, "before");
        var events = ReconnectionTest.watch((ActiveMQConnection) connection);
        active.kill();
        ReconnectionTest.awaitFailover(events);
        produce(session, queue, "after");
        expect(session.createConsumer(queue), "before", "after");
    }

    private static String keyStore() {
        return directory.resolve("broker.ks").toString();
    }

    private static String login(String user) {
        return "user=%s&password=%s-secret".formatted(user, user);
    }

    private Connection as(String user, String options) throws JMSException {
        return connectTo(broker.url() + "?" + login(user) + options);
    }

    private Connection connectTo(String url) throws JMSException {
        Connection connection = closeAfterTest(new ActiveMQConnectionFactory(url).createConnection());
        connection.start();
        return connection;
    }
}
