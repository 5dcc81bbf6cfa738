package trunkline.jms;

import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageListener;
import jakarta.jms.Queue;
import jakarta.jms.QueueReceiver;
import jakarta.jms.Topic;
import jakarta.jms.TopicSubscriber;
import java.util.concurrent.TimeUnit;
import trunkline.jms.Request.Operation;

final class JmsConsumer implements QueueReceiver, TopicSubscriber {
    static final long NO_WAIT = -1;

    final long handle;
    volatile MessageListener listener;
    volatile boolean isClosed;

    private final SessionCore session;
    private final Interest interest;
    /** A message that was taken but could not be handed over, and comes next. */
    private volatile JmsMessage kept;

    private volatile int recoveriesBeforeKept;
    /** It gets a message that was already on its way as the listener was removed. */
    private volatile MessageListener lastListener;
    /** Whether its listener is running. */
    private boolean isDelivering;

    JmsConsumer(SessionCore session, Interest interest) throws JMSException {
        this.session = session;
        this.interest = interest;
        handle = interest.open(Operation.CONSUMER, session);
    }

    private void checkOpen() throws IllegalStateException {
        session.checkOpen();
        if (isClosed) {
            throw new IllegalStateException("the consumer is closed");
        }
    }

    /** As in JMS, a timeout of 0 has no end. */
    private JmsMessage take(long timeoutMs, boolean accepts) throws JMSException {
        checkOpen();
        if (listener != null) {
            throw new IllegalStateException("a consumer that has a listener cannot also receive");
        }
        long startNs = System.nanoTime();
        long leftMs = timeoutMs == 0 ? Long.MAX_VALUE : Math.max(timeoutMs, 0);
        do {
            JmsMessage message = session.dispatcher.receive(this, Math.min(leftMs, Dispatcher.SLICE_MS), accepts);
            if (message != null) {
                return message;
            } else if (timeoutMs != 0 && leftMs > 0) {
                leftMs = timeoutMs - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNs);
            }
        } while (leftMs > 0 && !isClosed && !session.isClosing);
        return null;
    }

    JmsMessage takeKept(boolean accepts) throws JMSException {
        JmsMessage message = recoveriesBeforeKept == session.recoveries.get() ? kept : null;
        kept = null;
        if (message != null && accepts) {
            accept();
        }
        return message;
    }

    private void accept() throws JMSException {
        if (session.isAutomatic()) {
            new Request(Operation.ACCEPT, handle).call();
        }
    }

    /** In an automatic mode, a message whose body does not fit counts as not received (JMS 2.0, 8.6). */
    <T> T receiveBody(Class<T> type, long timeoutMs) throws JMSException {
        JmsMessage message = take(timeoutMs, false);
        if (message == null) {
            return null;
        }
        T body = message.isBodyAssignableTo(type) ? message.getBody(type) : null;
        if (body == null) {
            recoveriesBeforeKept = session.recoveries.get();
            kept = session.isAutomatic() ? message : null;
            throw new MessageFormatException("the message has no body that is a " + type.getTypeName());
        }
        accept();
        return body;
    }

    /** Runs on the session's thread. In an automatic mode, a listener that throws gets the message again. */
    void deliver(JmsMessage message) throws JMSException {
        MessageListener current = lastListener;
        isDelivering = true;
        boolean isDone = Failures.callBack(() -> current.onMessage(message));
        isDelivering = false;
        if (isDone) {
            accept();
        } else if (session.isAutomatic()) {
            session.recover();
        }
        if (isClosed) {
            session.release(handle);
        }
    }

    @Override
    public Message receive() throws JMSException {
        return take(0, true);
    }

    @Override
    public Message receive(long timeoutMs) throws JMSException {
        return take(timeoutMs, true);
    }

    @Override
    public Message receiveNoWait() throws JMSException {
        return take(NO_WAIT, true);
    }

    @Override
    public MessageListener getMessageListener() throws JMSException {
        checkOpen();
        return listener;
    }

    @Override
    public void setMessageListener(MessageListener newListener) throws JMSException {
        checkOpen();
        listener = newListener;
        lastListener = newListener == null ? lastListener : newListener;
        session.dispatcher.review(this);
    }

    @Override
    public String getMessageSelector() throws JMSException {
        checkOpen();
        return interest.selector();
    }

    @Override
    public boolean getNoLocal() throws JMSException {
        checkOpen();
        return interest.noLocal();
    }

    @Override
    public Queue getQueue() throws JMSException {
        checkOpen();
        return (Queue) interest.destination();
    }

    @Override
    public Topic getTopic() throws JMSException {
        checkOpen();
        return (Topic) interest.destination();
    }

    @Override
    public void close() throws JMSException {
        isClosed = true;
        session.dispatcher.review(this);
        session.dispatcher.awaitPause();
        // A listener that closes its own consumer has yet to have its message acknowledged.
        if (!isDelivering) {
            session.release(handle);
        }
    }
}
