package trunkline.jms;

import jakarta.jms.CompletionListener;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageListener;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import trunkline.jms.Request.Operation;

/** A session's life, sends and settlements. {@link JmsSession} adds all that it can make. */
abstract class SessionCore implements Session {
    /** How a send's outcome is learnt, as in crates/jni/src/operations.rs. */
    private static final char AWAITED = 'A';

    private static final char DEFERRED = 'D';
    private static final char ONE_WAY = 'O';

    final JmsConnection connection;
    final Dispatcher dispatcher = new Dispatcher(this);
    final Completions completions = new Completions();
    /** The native producers, consumers and browsers that are open. */
    final Set<Long> parts = ConcurrentHashMap.newKeySet();
    /** It delivers no more, but a listener that is running may still use it. */
    volatile boolean isClosing;
    /** A recovery brings back all that was taken and not accepted, so copies from before it are void. */
    final AtomicInteger recoveries = new AtomicInteger();

    private final int mode;
    private final long handle;
    private volatile boolean isClosed;

    SessionCore(JmsConnection connection, int mode) throws JMSException {
        this.connection = connection;
        this.mode = checkMode(mode);
        handle = connection.request(Operation.SESSION).code(mode).call().number();
    }

    static int checkMode(int mode) throws JMSException {
        if (mode < SESSION_TRANSACTED || mode > DUPS_OK_ACKNOWLEDGE) {
            throw new JMSException(mode + " is not one of JMS's session modes");
        }
        return mode;
    }

    final Request request(Operation operation) throws JMSException {
        checkOpen();
        return new Request(operation, handle);
    }

    /** Makes a native object that ends with the session, and returns its handle. */
    final long open(Request request) throws JMSException {
        long part = request.call().number();
        parts.add(part);
        return part;
    }

    final void release(long part) throws JMSException {
        if (parts.remove(part)) {
            Failures.closeUnlessLost(part);
        }
    }

    final void checkOpen() throws IllegalStateException {
        if (isClosed) {
            throw new IllegalStateException("the session is closed");
        }
        connection.checkOpen();
    }

    final void checkOutsideCallbacks(String action) throws IllegalStateException {
        dispatcher.checkOutside(action);
        completions.checkOutside(action);
    }

    final boolean isAutomatic() {
        return mode == AUTO_ACKNOWLEDGE || mode == DUPS_OK_ACKNOWLEDGE;
    }

    final void acknowledge() throws JMSException {
        checkOpen();
        if (mode == CLIENT_ACKNOWLEDGE) {
            request(Operation.ACKNOWLEDGE).call();
        }
    }

    /** {@code producer} is the handle of one that has the destination, or 0. {@code listener} may be null. */
    final void send(
            long producer, Destination destination, Message message, SendOptions options, CompletionListener listener)
            throws JMSException {
        checkOpen();
        if (message == null) {
            throw new MessageFormatException("the message is null");
        }
        boolean isAwaited = options.deliveryMode == DeliveryMode.PERSISTENT || connection.awaitsEverySend;
        Request request = new Request(Operation.SEND, producer == 0 ? handle : producer);
        request.code(listener != null ? DEFERRED : isAwaited ? AWAITED : ONE_WAY);
        if (producer == 0) {
            request.destination(Address.of(destination));
        }
        long nowMs = System.currentTimeMillis();
        Reply reply = MessageCodec.write(request, message, options, nowMs).call();
        message.setJMSMessageID(reply.text());
        message.setJMSDestination(destination);
        message.setJMSDeliveryMode(options.deliveryMode);
        message.setJMSPriority(options.priority);
        message.setJMSTimestamp(nowMs);
        message.setJMSExpiration(options.expirationMs(nowMs));
        message.setJMSDeliveryTime(options.deliveryTimeMs(nowMs));
        if (listener != null) {
            completions.add(reply.number(), message, listener);
        }
    }

    @Override
    public final boolean getTransacted() throws JMSException {
        return getAcknowledgeMode() == SESSION_TRANSACTED;
    }

    @Override
    public final int getAcknowledgeMode() throws JMSException {
        checkOpen();
        return mode;
    }

    @Override
    public final void commit() throws JMSException {
        completions.await("commit its own session");
        request(Operation.COMMIT).call();
    }

    @Override
    public final void rollback() throws JMSException {
        completions.await("roll back its own session");
        request(Operation.ROLLBACK).call();
    }

    @Override
    public final void recover() throws JMSException {
        request(Operation.RECOVER).call();
        recoveries.incrementAndGet();
    }

    @Override
    public final void close() throws JMSException {
        checkOutsideCallbacks("close its own session");
        isClosing = true;
        dispatcher.awaitPause();
        Failures.runAll(List.of(() -> completions.await("close its own session"), this::end));
    }

    private void end() throws JMSException {
        isClosed = true;
        completions.close();
        connection.sessions.remove(this);
        List<Failures.Action> steps = new ArrayList<>(List.of(() -> Failures.closeUnlessLost(handle)));
        parts.forEach(part -> steps.add(() -> release(part)));
        Failures.runAll(steps);
    }

    @Override
    public final MessageListener getMessageListener() throws JMSException {
        checkOpen();
        return null;
    }

    @Override
    public final void setMessageListener(MessageListener listener) throws JMSException {
        checkOpen();
        throw Failures.unsupported("session listeners, which are for application servers; set one on a consumer");
    }

    @Override
    public final void run() {
        Failures.run(() -> setMessageListener(null));
    }
}
