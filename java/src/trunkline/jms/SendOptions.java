package trunkline.jms;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;

/** How a producer sends. */
final class SendOptions {
    private static final int PRIORITY_MAX = 9;

    int deliveryMode = Message.DEFAULT_DELIVERY_MODE;
    int priority = Message.DEFAULT_PRIORITY;
    long timeToLiveMs;
    long delayMs;
    /** These two are hints, which JMS lets a provider pass over. */
    boolean disablesId;

    boolean disablesTimestamp;

    SendOptions with(int newDeliveryMode, int newPriority, long newTimeToLiveMs) throws JMSException {
        SendOptions options = new SendOptions();
        options.deliveryMode = checkDeliveryMode(newDeliveryMode);
        options.priority = checkPriority(newPriority);
        options.timeToLiveMs = newTimeToLiveMs;
        options.delayMs = delayMs;
        return options;
    }

    long expirationMs(long nowMs) {
        return timeToLiveMs > 0 ? later(nowMs, timeToLiveMs) : 0;
    }

    long deliveryTimeMs(long nowMs) {
        return later(nowMs, Math.max(delayMs, 0));
    }

    private static long later(long timeMs, long spanMs) {
        return timeMs + Math.min(spanMs, Long.MAX_VALUE - timeMs);
    }

    static int checkDeliveryMode(int mode) throws JMSException {
        if (mode != DeliveryMode.PERSISTENT && mode != DeliveryMode.NON_PERSISTENT) {
            throw new JMSException(mode + " is not a delivery mode");
        }
        return mode;
    }

    static int checkPriority(int priority) throws JMSException {
        if (priority < 0 || priority > PRIORITY_MAX) {
            throw new JMSException("a priority is from 0 to " + PRIORITY_MAX + ", not " + priority);
        }
        return priority;
    }
}
