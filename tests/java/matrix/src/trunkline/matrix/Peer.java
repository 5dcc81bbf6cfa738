package trunkline.matrix;

import java.util.Map;

/** A client of any protocol. Destinations are named as in JMS, and every call waits for the broker's answer. */
interface Peer {
    /** The body is a string, a byte array, a map or a list. */
    record Sample(Object body, boolean persistent, String correlationId, String type, Map<String, ?> properties) {
        static Sample of(Object body) {
            return new Sample(body, true, null, null, Map.of());
        }
    }

    enum Kind {
        QUEUE,
        TOPIC,
        TEMPORARY_QUEUE,
        TEMPORARY_TOPIC
    }

    /** The selector may be null. */
    void subscribe(Kind kind, String name, String selector) throws Exception;

    void publish(String topic, Sample sample) throws Exception;

    /** Subscribes to a new destination, and makes it the reply-to of all that is published from now on. */
    void expectReplies(Kind kind, String name) throws Exception;

    /** The next message of the latest subscription. */
    Sample receive() throws Exception;

    /** Answers the message last received, at its reply-to and with its correlation id. */
    void reply(String text) throws Exception;
}
