package trunkline.provider;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import junit.framework.TestCase;
import trunkline.jms.TrunklineConnectionFactory;
import trunkline.jms.TrunklineQueue;
import trunkline.jms.TrunklineTopic;
import trunkline.support.Broker;
import trunkline.support.JoramAdmin;

/** Gives the Joram tests the provider's objects, and no broker. */
public final class ProviderAdmin extends JoramAdmin {
    /** Joram makes its own admin, on the test's thread. */
    private static final ThreadLocal<String> URL = new ThreadLocal<>();

    private final List<Connection> connections = new ArrayList<>();

    static void run(TestCase test, String url) throws Throwable {
        URL.set(url);
        test.runBare();
    }

    @Override
    public void startServer() {
        // That is the point.
    }

    /** Joram leaves a receiver open if closing its sender throws, as it does for a message that nobody took. */
    @Override
    public void stop() {
        super.stop();
        for (Connection connection : connections) {
            try {
                connection.close();
            } catch (JMSException failure) {
                if (!"Undelivered".equals(failure.getErrorCode())) {
                    throw new AssertionError(failure);
                }
            }
        }
    }

    @Override
    protected Object newConnectionFactory(Broker none) {
        TrunklineConnectionFactory factory = new TrunklineConnectionFactory(URL.get());
        factory.setTrustedPackages(List.of("java.lang", "java.util"));
        InvocationHandler noting = (proxy, method, arguments) -> {
            try {
                Object made = method.invoke(factory, arguments);
                if (made instanceof Connection connection) {
                    connections.add(connection);
                }
                return made;
            } catch (InvocationTargetException failure) {
                throw failure.getCause();
            }
        };
        return Proxy.newProxyInstance(getClass().getClassLoader(), factory.getClass().getInterfaces(), noting);
    }

    @Override
    protected Object newQueue(String name) {
        return new TrunklineQueue(name);
    }

    @Override
    protected Object newTopic(String name) {
        return new TrunklineTopic(name);
    }
}
