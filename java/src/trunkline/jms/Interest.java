package trunkline.jms;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Topic;
import trunkline.jms.Request.Operation;

/** What a consumer or a browser asks for. {@code name} is null unless the subscription is durable or shared. */
record Interest(
        Destination destination, String selector, boolean noLocal, String name, boolean isDurable, boolean isShared) {
    Interest {
        selector = selector == null || selector.isBlank() ? null : selector;
        // JMS leaves its meaning for a queue open, and applications pass it there all the same.
        noLocal &= destination instanceof Topic;
    }

    Interest(Destination destination, String selector, boolean noLocal) {
        this(destination, selector, noLocal, null, false, false);
    }

    /** Opens the native consumer or browser, and returns its handle. */
    long open(Operation operation, SessionCore session) throws JMSException {
        return session.open(session.request(operation)
                .destination(Address.of(destination))
                .text(selector)
                .number(session.connection.prefetch)
                .flag(noLocal)
                .text(name)
                .flag(isDurable)
                .flag(isShared));
    }
}
