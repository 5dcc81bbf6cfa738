package trunkline.provider;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Await.PATIENCE_MS;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.IllegalStateException;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TextMessage;
import java.util.Collections;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.naming.ConfigurationException;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NameClassPair;
import javax.naming.NameNotFoundException;
import javax.naming.OperationNotSupportedException;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.objectweb.jtests.jms.conform.session.TopicSessionTest;
import trunkline.jms.TrunklineConnectionFactory;
import trunkline.jms.TrunklineInitialContextFactory;
import trunkline.jms.TrunklineTopic;
import trunkline.support.Await;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;

/** The provider beside a broker that is in its DDS domain, and beside the stock client. */
class WithBrokerTest extends ExtensionCase {
    private static final int DOMAIN = 1 + Math.floorMod(System.getProperty("broker.subnet").hashCode(), 100);

    @Override
    protected Broker newBroker() throws Exception {
        String settings = "name = 'main'\ndestinations = ['queue://orders', 'topic://orders', 'topic://news']";
        return Broker.configured(settings, "--dds-domain", String.valueOf(DOMAIN));
    }

    private static Context names(String url, int timeoutMs) throws Exception {
        return new InitialContext(new Hashtable<>(Map.of(
                Context.INITIAL_CONTEXT_FACTORY, TrunklineInitialContextFactory.class.getName(),
                Context.PROVIDER_URL, url,
                "trunkline.lookupTimeout", timeoutMs,
                "queue.alias", "orders")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"dds://", "discovery:dds://"})
    void factoriesAndDestinationsAreFoundThroughDds(String scheme) throws Exception {
        Context names = names(scheme + DOMAIN, PATIENCE_MS);
        Queue orders = (Queue) names.lookup("orders");
        assertEquals(new TrunklineTopic("news"), names.lookup("news"));
        assertEquals(new TrunklineTopic("orders"), names.lookup("orders.topic"));
        assertEquals(List.of(orders, orders), List.of(names.lookup("alias"), names.lookup("dynamicQueues/orders")));
        assertTrue(Collections.list(names.list("")).stream().map(NameClassPair::getName).anyMatch("news"::equals));
        assertThrows(NameNotFoundException.class, () -> names(scheme + DOMAIN, 0).lookup("absent"));
        assertThrows(OperationNotSupportedException.class, () -> names.bind("more", orders));

        try (JMSContext sender = ((ConnectionFactory) names.lookup("ConnectionFactory")).createContext();
                JMSContext receiver = ((ConnectionFactory) names.lookup("brokers/main")).createContext()) {
            sender.createProducer().send(orders, scheme);
            assertEquals(scheme, receiver.createConsumer(orders).receiveBody(String.class, PATIENCE_MS));
        }
    }

    @Test
    void stockClientReadsWhatTheProviderSendsAndSendsOn() throws Exception {
        ActiveMQQueue queue = queue();
        Session stock = session();
        MapMessage foreign = stock.createMapMessage();
        foreign.setChar("letter", 'é');
        foreign.setBytes("bytes", new byte[] {1, -2});
        foreign.setFloatProperty("ratio", -0.5f);
        try (JMSContext context = new TrunklineConnectionFactory(broker.url()).createContext()) {
            Queue replies = context.createTemporaryQueue();
            context.createProducer().setProperty("name", "😀").send(queue, foreign);
            MessageConsumer consumer = consumer(queue);
            MapMessage map = (MapMessage) consumer.receive(PATIENCE_MS);
            assertEquals('é', map.getChar("letter"));
            assertArrayEquals(new byte[] {1, -2}, map.getBytes("bytes"));
            assertEquals(-0.5f, map.getObjectProperty("ratio"));
            assertEquals("😀", map.getStringProperty("name"));

            context.createProducer().setJMSReplyTo(replies).send(queue, (String) null);
            TextMessage request = (TextMessage) consumer.receive(PATIENCE_MS);
            assertNull(request.getText());
            stock.createProducer(request.getJMSReplyTo()).send(stock.createObjectMessage(42L));
            assertEquals(42L, context.createConsumer(replies).receiveBody(Long.class, PATIENCE_MS));
        }
    }

    @Test
    void settingsOfTheContextReachItsFactories() throws Exception {
        Hashtable<String, Object> settings = new Hashtable<>(Map.of(
                Context.INITIAL_CONTEXT_FACTORY, TrunklineInitialContextFactory.class.getName(),
                "drainTimeout", " 5000 ",
                "trustedPackages", "java.util, shop"));
        var factory = (TrunklineConnectionFactory) new InitialContext(settings).lookup("ConnectionFactory");
        assertEquals(5000, factory.getDrainTimeout());
        assertEquals(List.of("java.util", "shop"), factory.getTrustedPackages());
        settings.put("prefetch", "many");
        assertThrows(ConfigurationException.class, () -> new InitialContext(settings));
    }

    @Test
    void refusalOfASendThatDoesNotWaitGoesToTheExceptionListener() throws Exception {
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        try (JMSContext context = new TrunklineConnectionFactory(broker.url()).createContext()) {
            context.setExceptionListener(failures::add);
            TemporaryQueue gone = context.createTemporaryQueue();
            gone.delete();
            assertThrows(InvalidDestinationRuntimeException.class, () -> context.createProducer().send(gone, "a"));
            context.createProducer().setDeliveryMode(DeliveryMode.NON_PERSISTENT).send(gone, "b");
            assertEquals("InvalidDestination", Await.next(failures).getErrorCode());
        }
    }

    @Test
    void peerHasASharedDurableSubscriptionThatTheBrokerKeeps() throws Exception {
        TrunklineTopic topic = new TrunklineTopic(queue().getQueueName());
        try (JMSContext peer = new TrunklineConnectionFactory("dds://" + DOMAIN).createContext();
                JMSContext remote = new TrunklineConnectionFactory(broker.url()).createContext()) {
            peer.createSharedDurableConsumer(topic, "audit").close();
            remote.createProducer().send(topic, "meanwhile");
            try (JMSConsumer consumer = peer.createSharedDurableConsumer(topic, "audit")) {
                assertEquals("meanwhile", consumer.receiveBody(String.class, PATIENCE_MS));
            }
            peer.unsubscribe("audit");
            assertThrows(InvalidDestinationRuntimeException.class, () -> remote.unsubscribe("audit"));
        }
    }

    @ParameterizedTest
    @FieldSource("trunkline.provider.JoramOverDdsTest#NEEDING_A_BROKER")
    void joramsTestsOfDurableSubscriptionsPass(String name) throws Throwable {
        ProviderAdmin.run(new TopicSessionTest(name), "dds://" + DOMAIN);
    }

    @Test
    void factoryOfANamedBrokerFollowsItThroughARestart() throws Exception {
        Context names = names("dds://" + DOMAIN + "?lease=5000&discoveryWait=100", PATIENCE_MS);
        Queue queue = queue();
        try (JMSContext context = ((ConnectionFactory) names.lookup("brokers/main")).createContext()) {
            JMSConsumer consumer = context.createConsumer(queue);
            restart(Broker.Stop.SIGTERM);
            context.createProducer().send(queue, "after");
            assertEquals("after", consumer.receiveBody(String.class, PATIENCE_MS));
        }
    }

    @Test
    void exceptionListenerHearsOfALostBroker() throws Exception {
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        Connection connection = new TrunklineConnectionFactory(broker.url()).createConnection();
        connection.setExceptionListener(failures::add);
        MessageConsumer consumer = connection.createSession().createConsumer(queue());
        connection.start();
        restart(Broker.Stop.SIGKILL);
        assertEquals("ConnectionLost", Await.next(failures).getErrorCode());
        assertThrows(JMSException.class, () -> consumer.receive(PATIENCE_MS));
        consumer.close();
        connection.close();
        assertThrows(IllegalStateException.class, connection::createSession);
    }
}
