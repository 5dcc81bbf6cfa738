package trunkline.support;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.io.IOException;
import java.net.Socket;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.XATransactionId;
import org.junit.jupiter.api.TestInfo;

/** What the support classes need beyond JMS. The modules in {@code artemis} have a class of their own in its place. */
final class StockClient {
    static final boolean IS_CLASSIC = true;

    private StockClient() {}

    static void skipUnlessMeantFor(TestInfo test) {
        // The shared tests are all meant for this client.
    }

    static ConnectionFactory factory(String url, String... options) {
        return new ActiveMQConnectionFactory(url + query(options));
    }

    static ActiveMQConnection xaConnection(String url, String... options) throws JMSException {
        return (ActiveMQConnection) new ActiveMQXAConnectionFactory(url + query(options)).createConnection();
    }

    static ActiveMQConnection connectionOf(Session session) {
        return ((ActiveMQSession) session).getConnection();
    }

    static boolean isDeleted(ActiveMQConnection connection, ActiveMQDestination temporary) {
        return connection.isDeleted(temporary);
    }

    static int bufferedCount(MessageConsumer consumer) {
        return ((ActiveMQMessageConsumer) consumer).getMessageSize();
    }

    static void cut(ActiveMQConnection connection) throws IOException {
        connection.getTransport().narrow(Socket.class).close();
    }

    static ActiveMQDestination with(ActiveMQDestination destination, String options) {
        return destination.createDestination(destination.getPhysicalName() + "?" + options);
    }

    /** It equals the one that the client recovers. */
    static Xid xid(int format, byte[] global, byte[] qualifier) {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(format);
        xid.setGlobalTransactionId(global);
        xid.setBranchQualifier(qualifier);
        return xid;
    }

    private static String query(String... options) {
        return options.length == 0 ? "" : "?" + String.join("&", options);
    }
}
