package trunkline.jms;

import java.util.Hashtable;
import javax.naming.Context;
import javax.naming.NamingException;
import javax.naming.spi.InitialContextFactory;

/**
 * Makes JNDI contexts that hold the factories and destinations which brokers announce in a DDS domain.
 *
 * <p>{@code java.naming.provider.url} names the domain, as {@code dds://0} or {@code discovery:dds://0}. The settings
 * {@code connectionFactoryNames}, {@code queue.NAME} and {@code topic.NAME} work as they do with ActiveMQ.
 */
public final class TrunklineInitialContextFactory implements InitialContextFactory {
    /** JNDI calls this. */
    public TrunklineInitialContextFactory() {}

    @Override
    public Context getInitialContext(Hashtable<?, ?> environment) throws NamingException {
        return new Names(new Hashtable<>(environment));
    }
}
