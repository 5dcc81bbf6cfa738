package trunkline.jms;

import jakarta.jms.Queue;

/** A queue, which comes to be on first use. */
public final class TrunklineQueue extends Address implements Queue {
    private static final long serialVersionUID = 1;

    public TrunklineQueue(String name) {
        super("queue", name);
    }

    @Override
    public String getQueueName() {
        return name;
    }
}
