package trunkline.jms;

import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;

/** A destination that lasts as long as the connection that made it. */
abstract class Temporary extends Address {
    private static final long serialVersionUID = 1;

    /** The one that made it or received its name, if any. */
    private final transient JmsConnection connection;

    Temporary(String kind, String name, JmsConnection connection) {
        super(kind, name);
        this.connection = connection;
    }

    public void delete() throws JMSException {
        if (connection == null) {
            throw notOwn();
        }
        connection.delete(this);
    }

    InvalidDestinationException notOwn() {
        return new InvalidDestinationException(this + " has been deleted, or belongs to another connection");
    }

    static final class OfQueue extends Temporary implements TemporaryQueue {
        private static final long serialVersionUID = 1;

        OfQueue(String name, JmsConnection connection) {
            super("temp-queue", name, connection);
        }

        @Override
        public String getQueueName() {
            return name;
        }
    }

    static final class OfTopic extends Temporary implements TemporaryTopic {
        private static final long serialVersionUID = 1;

        OfTopic(String name, JmsConnection connection) {
            super("temp-topic", name, connection);
        }

        @Override
        public String getTopicName() {
            return name;
        }
    }
}
