package trunkline.support;

/** The base of test classes whose broker has the policies of policies.toml. */
public abstract class PolicyCase extends DedicatedBrokerCase {
    @Override
    protected final Broker newBroker() throws Exception {
        return Broker.withPolicies();
    }
}
