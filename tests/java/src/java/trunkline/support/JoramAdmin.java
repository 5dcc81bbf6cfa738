package trunkline.support;

import java.util.HashMap;
import java.util.Hashtable;
import java.util.Map;
import java.util.UUID;
import javax.naming.Context;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.jndi.ReadOnlyContext;
import org.objectweb.jtests.jms.admin.Admin;

/** Points the Joram tests at the shared broker. They find this class through provider.properties. */
public class JoramAdmin implements Admin {
    private final Map<String, Object> bindings = new HashMap<>();
    private Broker broker;

    @Override
    public String getName() {
        return "Trunkline";
    }

    @Override
    public void startServer() throws Exception {
        broker = Broker.shared();
    }

    @Override
    public void stopServer() {
        // Other tests go on using the broker.
    }

    @Override
    public void start() {
        // Destinations are created on first use, so there is no administrative session to open.
    }

    @Override
    public void stop() {
        bindings.clear();
    }

    @Override
    public Context createContext() {
        return new ReadOnlyContext(new Hashtable<String, Object>(), bindings);
    }

    @Override
    public void createConnectionFactory(String name) {
        bindings.put(name, newConnectionFactory(broker));
    }

    @Override
    public void deleteConnectionFactory(String name) {
        bindings.remove(name);
    }

    @Override
    public void createQueueConnectionFactory(String name) {
        createConnectionFactory(name);
    }

    @Override
    public void deleteQueueConnectionFactory(String name) {
        bindings.remove(name);
    }

    @Override
    public void createTopicConnectionFactory(String name) {
        createConnectionFactory(name);
    }

    @Override
    public void deleteTopicConnectionFactory(String name) {
        bindings.remove(name);
    }

    @Override
    public void createQueue(String name) {
        bindings.put(name, newQueue(unique(name)));
    }

    @Override
    public void deleteQueue(String name) {
        bindings.remove(name);
    }

    @Override
    public void createTopic(String name) {
        bindings.put(name, newTopic(unique(name)));
    }

    @Override
    public void deleteTopic(String name) {
        bindings.remove(name);
    }

    protected Object newConnectionFactory(Broker target) {
        // The client's lists and maps as property values are an extension that the specification forbids.
        // With advisories, it takes another connection's new temporary queue for deleted until it has read of it.
        return StockClient.factory(target.url(), "jms.nestedMapAndListEnabled=false", "jms.watchTopicAdvisories=false");
    }

    protected Object newQueue(String name) {
        return new ActiveMQQueue(name);
    }

    protected Object newTopic(String name) {
        return new ActiveMQTopic(name);
    }

    /** Joram reuses a few names, and expects a destination to be empty each time that it creates one. */
    private static String unique(String name) {
        return name + "." + UUID.randomUUID();
    }
}
