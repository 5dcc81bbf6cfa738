package trunkline.jms;

import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageFormatException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import trunkline.jms.Request.Operation;

/** Takes a session's messages from the native library, one at a time, for a receiver or on the listeners' thread. */
final class Dispatcher {
    /** Native code cannot be interrupted, so a long wait is made of short ones. */
    static final long SLICE_MS = 100;

    private final SessionCore session;
    /** Held while a message is awaited or delivered. It is fair, so that whoever waits for a pause gets the next. */
    private final ReentrantLock delivering = new ReentrantLock(true);

    private final List<JmsConsumer> listening = new CopyOnWriteArrayList<>();
    private volatile Thread thread;

    Dispatcher(SessionCore session) {
        this.session = session;
    }

    /** Null if no message has come in that time, or sooner if something may have been stopped or closed. */
    JmsMessage receive(JmsConsumer consumer, long patienceMs, boolean accepts) throws JMSException {
        try {
            if (!session.connection.awaitStart(patienceMs)) {
                return null;
            }
            delivering.lockInterruptibly();
        } catch (InterruptedException interruption) {
            throw Failures.interrupted();
        }
        try {
            Taken taken = take(List.of(consumer), patienceMs, accepts);
            return taken == null ? null : taken.message();
        } finally {
            delivering.unlock();
        }
    }

    private record Taken(JmsConsumer consumer, JmsMessage message) {}

    private Taken take(List<JmsConsumer> consumers, long patienceMs, boolean accepts) throws JMSException {
        if (!session.connection.isStarted() || session.isClosing || consumers.stream().anyMatch(one -> one.isClosed)) {
            return null;
        }
        for (JmsConsumer consumer : consumers) {
            JmsMessage kept = consumer.takeKept(accepts);
            if (kept != null) {
                return new Taken(consumer, kept);
            }
        }
        Request request = session.request(Operation.RECEIVE).number(consumers.size());
        consumers.forEach(consumer -> request.number(consumer.handle));
        Reply reply = request.number(patienceMs).flag(accepts && session.isAutomatic()).call();
        int place = (int) reply.number();
        if (place < 0) {
            return null;
        }
        JmsConsumer consumer = consumers.get(place);
        if (!reply.flag()) {
            JMSException failure = reply.failure();
            // Only an unreadable message leaves its consumer working.
            if (!(failure instanceof MessageFormatException)) {
                listening.remove(consumer);
            }
            throw failure;
        }
        JmsMessage message = MessageCodec.read(reply, session.connection);
        message.session = session;
        return new Taken(consumer, message);
    }

    /** Follows a change of a consumer's listener. */
    void review(JmsConsumer consumer) {
        synchronized (this) {
            listening.remove(consumer);
            if (consumer.listener != null && !consumer.isClosed) {
                listening.add(consumer);
            }
            if (thread == null && !listening.isEmpty()) {
                thread = new Thread(this::run, "trunkline-jms-session");
                thread.start();
            }
        }
        wake();
    }

    private synchronized boolean goesOn() {
        if (listening.isEmpty() || session.isClosing) {
            thread = null;
        }
        return thread != null;
    }

    private void run() {
        // Consumers take turns at being asked first.
        for (int turn = 0; goesOn(); turn--) {
            try {
                if (session.connection.awaitStart(SLICE_MS)) {
                    dispatch(turn);
                }
            } catch (InterruptedException interruption) {
                Failures.LOG.log(System.Logger.Level.DEBUG, "a listener's thread goes on after an interruption");
            } catch (JMSException failure) {
                // The connection reports its own end.
                if (!Failures.isLoss(failure)) {
                    session.connection.report(failure);
                }
            }
        }
    }

    private void dispatch(int turn) throws JMSException {
        delivering.lock();
        try {
            List<JmsConsumer> consumers = new ArrayList<>(listening);
            Collections.rotate(consumers, turn);
            Taken taken = take(consumers, SLICE_MS, false);
            if (taken != null) {
                taken.consumer().deliver(taken.message());
            }
        } finally {
            delivering.unlock();
        }
    }

    /** Waits for the receive or the listener that is under way, unless that is the caller. */
    void awaitPause() {
        if (!delivering.tryLock()) {
            wake();
            delivering.lock();
        }
        delivering.unlock();
    }

    private void wake() {
        try {
            session.request(Operation.WAKE).call();
        } catch (JMSException closed) {
            // Closing has woken it.
        }
    }

    boolean isCurrentThread() {
        return Thread.currentThread() == thread;
    }

    void checkOutside(String action) throws IllegalStateException {
        if (isCurrentThread()) {
            throw new IllegalStateException("a MessageListener cannot " + action);
        }
    }
}
