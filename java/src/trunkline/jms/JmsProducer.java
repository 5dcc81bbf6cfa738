package trunkline.jms;

import jakarta.jms.CompletionListener;
import jakarta.jms.Destination;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.QueueSender;
import jakarta.jms.Topic;
import jakarta.jms.TopicPublisher;
import trunkline.jms.Request.Operation;

final class JmsProducer implements QueueSender, TopicPublisher {
    private final SessionCore session;
    /** Null, and the handle 0, if each send names one. */
    private final Destination destination;

    private final long handle;
    private final SendOptions options = new SendOptions();
    private volatile boolean isClosed;

    JmsProducer(SessionCore session, Destination destination) throws JMSException {
        this.session = session;
        this.destination = destination;
        Request request = session.request(Operation.PRODUCER);
        handle = destination == null ? 0 : session.open(request.destination(Address.of(destination)));
    }

    /** Every method asks for these, so this is where a closed producer is refused. */
    private SendOptions options() throws IllegalStateException {
        session.checkOpen();
        if (isClosed) {
            throw new IllegalStateException("the producer is closed");
        }
        return options;
    }

    private void sendToOwn(Message message, SendOptions chosen, CompletionListener listener) throws JMSException {
        if (destination == null) {
            throw new UnsupportedOperationException("the producer has no destination, so a send must name one");
        }
        session.send(handle, destination, message, chosen, listener);
    }

    /** JMS refuses even the producer's own destination here. ActiveMQ does not, and applications rely on that. */
    private void sendTo(Destination to, Message message, SendOptions chosen, CompletionListener listener)
            throws JMSException {
        if (destination != null && !destination.equals(to)) {
            throw new UnsupportedOperationException("the producer sends to " + destination + " alone");
        }
        session.send(handle, to, message, chosen, listener);
    }

    private static CompletionListener checked(CompletionListener listener) {
        if (listener == null) {
            throw new IllegalArgumentException("the CompletionListener is null");
        }
        return listener;
    }

    @Override
    public void send(Message message) throws JMSException {
        sendToOwn(message, options(), null);
    }

    @Override
    public void send(Message message, CompletionListener listener) throws JMSException {
        sendToOwn(message, options(), checked(listener));
    }

    @Override
    public void send(Message message, int mode, int priority, long timeToLiveMs) throws JMSException {
        sendToOwn(message, options().with(mode, priority, timeToLiveMs), null);
    }

    @Override
    public void send(Message message, int mode, int priority, long timeToLiveMs, CompletionListener listener)
            throws JMSException {
        sendToOwn(message, options().with(mode, priority, timeToLiveMs), checked(listener));
    }

    @Override
    public void send(Destination to, Message message) throws JMSException {
        sendTo(to, message, options(), null);
    }

    @Override
    public void send(Destination to, Message message, CompletionListener listener) throws JMSException {
        sendTo(to, message, options(), checked(listener));
    }

    @Override
    public void send(Destination to, Message message, int mode, int priority, long timeToLiveMs) throws JMSException {
        sendTo(to, message, options().with(mode, priority, timeToLiveMs), null);
    }

    @Override
    public void send(
            Destination to, Message message, int mode, int priority, long timeToLiveMs, CompletionListener listener)
            throws JMSException {
        sendTo(to, message, options().with(mode, priority, timeToLiveMs), checked(listener));
    }

    @Override
    public void send(Queue to, Message message) throws JMSException {
        send((Destination) to, message);
    }

    @Override
    public void send(Queue to, Message message, int mode, int priority, long timeToLiveMs) throws JMSException {
        send((Destination) to, message, mode, priority, timeToLiveMs);
    }

    @Override
    public void publish(Message message) throws JMSException {
        send(message);
    }

    @Override
    public void publish(Message message, int mode, int priority, long timeToLiveMs) throws JMSException {
        send(message, mode, priority, timeToLiveMs);
    }

    @Override
    public void publish(Topic to, Message message) throws JMSException {
        send((Destination) to, message);
    }

    @Override
    public void publish(Topic to, Message message, int mode, int priority, long timeToLiveMs) throws JMSException {
        send((Destination) to, message, mode, priority, timeToLiveMs);
    }

    @Override
    public boolean getDisableMessageID() throws JMSException {
        return options().disablesId;
    }

    @Override
    public void setDisableMessageID(boolean value) throws JMSException {
        options().disablesId = value;
    }

    @Override
    public boolean getDisableMessageTimestamp() throws JMSException {
        return options().disablesTimestamp;
    }

    @Override
    public void setDisableMessageTimestamp(boolean value) throws JMSException {
        options().disablesTimestamp = value;
    }

    @Override
    public int getDeliveryMode() throws JMSException {
        return options().deliveryMode;
    }

    @Override
    public void setDeliveryMode(int value) throws JMSException {
        options().deliveryMode = SendOptions.checkDeliveryMode(value);
    }

    @Override
    public int getPriority() throws JMSException {
        return options().priority;
    }

    @Override
    public void setPriority(int value) throws JMSException {
        options().priority = SendOptions.checkPriority(value);
    }

    @Override
    public long getTimeToLive() throws JMSException {
        return options().timeToLiveMs;
    }

    @Override
    public void setTimeToLive(long value) throws JMSException {
        options().timeToLiveMs = value;
    }

    @Override
    public long getDeliveryDelay() throws JMSException {
        return options().delayMs;
    }

    @Override
    public void setDeliveryDelay(long value) throws JMSException {
        options().delayMs = value;
    }

    @Override
    public Destination getDestination() throws JMSException {
        options();
        return destination;
    }

    @Override
    public Queue getQueue() throws JMSException {
        return (Queue) getDestination();
    }

    @Override
    public Topic getTopic() throws JMSException {
        return (Topic) getDestination();
    }

    @Override
    public void close() throws JMSException {
        session.completions.await("close its own producer");
        isClosed = true;
        session.release(handle);
    }
}
