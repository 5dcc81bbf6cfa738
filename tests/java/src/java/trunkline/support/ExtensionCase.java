package trunkline.support;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.junit.jupiter.api.BeforeAll;

/** The base of test classes for what only Trunkline has. A run against ActiveMQ or Artemis leaves them out. */
public abstract class ExtensionCase extends DedicatedBrokerCase {
    @BeforeAll
    final void requireTrunkline() {
        assumeTrue(Difference.FEATURES_BEYOND_ACTIVEMQ.applies() && !Broker.isArtemis());
    }
}
