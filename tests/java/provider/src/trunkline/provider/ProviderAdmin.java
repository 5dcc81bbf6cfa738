package trunkline.provider;

import java.util.List;
import trunkline.jms.TrunklineConnectionFactory;
import trunkline.jms.TrunklineQueue;
import trunkline.jms.TrunklineTopic;
import trunkline.support.Broker;
import trunkline.support.JoramAdmin;

/** Gives the Joram tests the provider's objects, and no broker. */
public final class ProviderAdmin extends JoramAdmin {
    @Override
    public void startServer() {
        // That is the point.
    }

    @Override
    protected Object newConnectionFactory(Broker none) {
        TrunklineConnectionFactory factory = new TrunklineConnectionFactory(ProviderCase.URL);
        factory.setTrustedPackages(List.of("java.lang", "java.util"));
        return factory;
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
