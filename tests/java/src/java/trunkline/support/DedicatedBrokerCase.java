package trunkline.support;

import org.junit.jupiter.api.AfterAll;

/** The base of test classes that stop or configure their broker, and so have one to themselves. */
public abstract class DedicatedBrokerCase extends BrokerCase {
    /** Override this with {@link Broker#configured} to pass a configuration. */
    protected Broker newBroker() throws Exception {
        return Broker.dedicated();
    }

    @Override
    protected final Broker runningBroker() throws Exception {
        if (broker == null) {
            return newBroker();
        }
        broker.start();
        return broker;
    }

    protected final void restart(Broker.Stop how) throws Exception {
        broker.restart(how);
        forgetSender();
    }

    @AfterAll
    final void closeBroker() {
        if (broker != null) {
            broker.close();
        }
    }
}
