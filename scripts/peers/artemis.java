import java.io.File;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;

/** An embedded Artemis with its default tuning: it syncs its journal, through libaio where that works. */
final class ArtemisPeer {
    public static void main(String[] arguments) throws Exception {
        Configuration configuration = new ConfigurationImpl()
                .setSecurityEnabled(false)
                .setMaxDiskUsage(-1) // Or a disk that is nine tenths full would block the producers.
                .addAcceptorConfiguration("amqp", "tcp://" + arguments[1] + ":5672?protocols=AMQP")
                .addAcceptorConfiguration("core", "tcp://" + arguments[1] + ":61616?protocols=CORE")
                .addAddressSetting("#", new AddressSettings()
                        .setDeadLetterAddress(SimpleString.of("ActiveMQ.DLQ"))
                        .setAutoDeleteQueues(false) // As in the broker.xml of a stock installation.
                        .setAutoDeleteAddresses(false));
        configuration.setBrokerInstance(new File(arguments[0]));
        new EmbeddedActiveMQ().setConfiguration(configuration).start();
        Thread.currentThread().join();
    }
}
