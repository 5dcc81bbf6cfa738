import java.io.File;
import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;

/** An embedded Artemis with its default tuning: it syncs its journal, through libaio where that works. */
final class ArtemisPeer {
    public static void main(String[] arguments) throws Exception {
        Configuration configuration = new ConfigurationImpl()
                .setSecurityEnabled(false)
                .setMaxDiskUsage(-1) // Or a disk that is nine tenths full would block the producers.
                .addAcceptorConfiguration("amqp", "tcp://127.0.0.1:5672?protocols=AMQP");
        configuration.setBrokerInstance(new File(arguments[0]));
        new EmbeddedActiveMQ().setConfiguration(configuration).start();
        Thread.currentThread().join();
    }
}
