package trunkline.jms;

import jakarta.jms.Topic;

/** A topic, which comes to be on first use. */
public final class TrunklineTopic extends Address implements Topic {
    private static final long serialVersionUID = 1;

    public TrunklineTopic(String name) {
        super("topic", name);
    }

    @Override
    public String getTopicName() {
        return name;
    }
}
