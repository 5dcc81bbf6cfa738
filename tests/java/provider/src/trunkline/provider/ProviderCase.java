package trunkline.provider;

import jakarta.jms.Connection;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.Queue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import trunkline.jms.TrunklineConnectionFactory;
import trunkline.jms.TrunklineQueue;

/** Peers of a DDS domain with no broker, and a fresh queue. */
abstract class ProviderCase {
    /** Another can be tried with -Dprovider.url. */
    static final String URL = System.getProperty("provider.url", "dds://0");

    final TrunklineConnectionFactory factory = new TrunklineConnectionFactory(URL);
    final Queue queue = new TrunklineQueue("queue." + UUID.randomUUID());

    private final List<AutoCloseable> opened = new ArrayList<>();

    final JMSContext context(int mode) {
        JMSContext context = factory.createContext(mode);
        opened.add(context);
        return context;
    }

    final JMSContext context() {
        return context(JMSContext.AUTO_ACKNOWLEDGE);
    }

    final Connection connection() throws JMSException {
        Connection connection = factory.createConnection();
        opened.add(connection);
        return connection;
    }

    /** Sends texts from a connection of their own, which stays open. */
    final void send(String... texts) {
        JMSContext sender = context();
        for (String text : texts) {
            sender.createProducer().send(queue, text);
        }
    }

    /** Consumers come after senders, and have to go first for their acknowledgements to be heard. */
    @AfterEach
    final void closeAll() throws Exception {
        Collections.reverse(opened);
        for (AutoCloseable one : opened) {
            one.close();
        }
    }
}
