package trunkline.jms;

import jakarta.jms.JMSException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trunkline.jms.Request.Operation;

/** What the brokers of a DDS domain say of themselves. */
final class Announcements {
    /** By URL. They last as long as the JVM, since applications make many contexts and seldom close one. */
    private static final Map<String, Long> DIRECTORIES = new HashMap<>();

    private Announcements() {}

    record Broker(String name, List<String> urls, List<String> queues, List<String> topics) {}

    static List<Broker> of(String url) throws JMSException {
        Reply reply = new Request(Operation.BROKERS, directory(url)).call();
        List<Broker> brokers = new ArrayList<>();
        for (long count = reply.number(); count > 0; count--) {
            brokers.add(new Broker(reply.text(), reply.texts(), reply.texts(), reply.texts()));
        }
        return brokers;
    }

    private static synchronized long directory(String url) throws JMSException {
        if (!DIRECTORIES.containsKey(url)) {
            DIRECTORIES.put(url, new Request(Operation.DIRECTORY, 0).text(url).call().number());
        }
        return DIRECTORIES.get(url);
    }
}
