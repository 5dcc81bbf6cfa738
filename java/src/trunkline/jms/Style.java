package trunkline.jms;

import jakarta.jms.IllegalStateException;

/** Which of JMS's classic APIs a connection or a session was made by. The two old ones refuse each other's methods. */
enum Style {
    UNIFIED,
    QUEUES,
    TOPICS;

    void require(Style wanted) throws IllegalStateException {
        if (this != UNIFIED && this != wanted) {
            throw new IllegalStateException("it was made for " + (this == QUEUES ? "queues" : "topics") + " alone");
        }
    }
}
