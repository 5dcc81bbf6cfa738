package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static trunkline.support.Messages.receive;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.function.Predicate;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.DataStructure;

/** A listener on an advisory topic. */
public final class Advisories {
    private final MessageConsumer consumer;

    /** Takes the topic's name without {@code ActiveMQ.Advisory.}. */
    public Advisories(Session session, String name) throws JMSException {
        consumer = session.createConsumer(new ActiveMQTopic("ActiveMQ.Advisory." + name));
    }

    /** Listens for one kind of event, such as {@code Consumer}, on one destination. */
    public Advisories(Session session, String event, ActiveMQDestination about) throws JMSException {
        this(session, event + (about.isQueue() ? ".Queue." : ".Topic.") + about.getPhysicalName());
    }

    public ActiveMQMessage next() throws JMSException {
        ActiveMQMessage advisory = (ActiveMQMessage) receive(consumer);
        assertEquals("Advisory", advisory.getJMSType());
        return advisory;
    }

    /** Requires the next advisory to carry this type of structure. */
    public <T> T next(Class<T> type) throws JMSException {
        return assertInstanceOf(type, next().getDataStructure());
    }

    /** Skips advisories, such as those about other tests, until one carries the wanted structure. */
    public <T> T find(Class<T> type, Predicate<T> wanted) throws JMSException {
        while (true) {
            DataStructure structure = next().getDataStructure();
            if (type.isInstance(structure) && wanted.test(type.cast(structure))) {
                return type.cast(structure);
            }
        }
    }
}
