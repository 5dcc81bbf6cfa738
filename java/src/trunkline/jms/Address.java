package trunkline.jms;

import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.Queue;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import jakarta.jms.Topic;
import java.io.Serializable;
import java.util.Objects;

/** A destination. It prints as the Rust client reads it, such as {@code queue://orders}. */
abstract class Address implements Destination, Serializable {
    private static final long serialVersionUID = 1;
    private static final String SEPARATOR = "://";

    final String name;
    private final String kind;

    Address(String kind, String name) {
        this.kind = kind;
        this.name = Objects.requireNonNull(name, "a destination needs a name").trim();
    }

    /** Another provider's destination stands for the one of its name. */
    static Address of(Destination destination) throws JMSException {
        if (destination instanceof Address own) {
            return own;
        } else if (destination instanceof TemporaryQueue queue) {
            return new Temporary.OfQueue(queue.getQueueName(), null);
        } else if (destination instanceof TemporaryTopic topic) {
            return new Temporary.OfTopic(topic.getTopicName(), null);
        } else if (destination instanceof Queue queue) {
            return new TrunklineQueue(queue.getQueueName());
        } else if (destination instanceof Topic topic) {
            return new TrunklineTopic(topic.getTopicName());
        }
        throw new InvalidDestinationException(destination + " is neither a queue nor a topic");
    }

    /** Reads what the native library prints. Null stays null. */
    static Address parse(String text, JmsConnection connection) {
        if (text == null) {
            return null;
        }
        int end = text.indexOf(SEPARATOR);
        String name = text.substring(end + SEPARATOR.length());
        return switch (text.substring(0, end)) {
            case "temp-queue" -> new Temporary.OfQueue(name, connection);
            case "temp-topic" -> new Temporary.OfTopic(name, connection);
            case "topic" -> new TrunklineTopic(name);
            default -> new TrunklineQueue(name);
        };
    }

    @Override
    public final boolean equals(Object other) {
        return other instanceof Address address && kind.equals(address.kind) && name.equals(address.name);
    }

    @Override
    public final int hashCode() {
        return name.hashCode();
    }

    @Override
    public final String toString() {
        return kind + SEPARATOR + name;
    }
}
