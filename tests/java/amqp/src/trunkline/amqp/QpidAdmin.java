package trunkline.amqp;

import org.apache.qpid.jms.JmsConnectionFactory;
import org.apache.qpid.jms.JmsQueue;
import org.apache.qpid.jms.JmsTopic;
import trunkline.support.Broker;
import trunkline.support.JoramAdmin;

/** Gives the Joram tests Qpid JMS's objects. */
public final class QpidAdmin extends JoramAdmin {
    @Override
    protected Object newConnectionFactory(Broker broker) {
        return new JmsConnectionFactory(QpidCase.url(broker, ""));
    }

    @Override
    protected Object newQueue(String name) {
        return new JmsQueue(name);
    }

    @Override
    protected Object newTopic(String name) {
        return new JmsTopic(name);
    }
}
