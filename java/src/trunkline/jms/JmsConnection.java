package trunkline.jms;

import jakarta.jms.ConnectionConsumer;
import jakarta.jms.ConnectionMetaData;
import jakarta.jms.Destination;
import jakarta.jms.ExceptionListener;
import jakarta.jms.IllegalStateException;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.JMSException;
import jakarta.jms.Queue;
import jakarta.jms.QueueConnection;
import jakarta.jms.QueueSession;
import jakarta.jms.ServerSessionPool;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.TopicConnection;
import jakarta.jms.TopicSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import trunkline.jms.Request.Operation;

/** A connection. It connects at its first use, since until then it may be given a client id. */
final class JmsConnection implements QueueConnection, TopicConnection {
    final TrustedPackages trusted;
    final int prefetch;
    final boolean awaitsEverySend;
    final Set<SessionCore> sessions = ConcurrentHashMap.newKeySet();

    private final Failures.Query<Reply> dial;
    private final Style style;
    private final long drainTimeoutMs;
    private final Map<Address, Long> temporaries = new ConcurrentHashMap<>();
    /** Held while connecting, which must not hold up those that only ask whether it is started. */
    private final Object connecting = new Object();

    private volatile long handle;
    private volatile String clientId;
    private volatile ExceptionListener listener;
    private volatile boolean isStarted;
    private volatile boolean isClosed;

    JmsConnection(TrunklineConnectionFactory factory, String user, String password, Style style) {
        this.style = style;
        trusted = new TrustedPackages(factory.getTrustedPackages());
        prefetch = factory.getPrefetch();
        awaitsEverySend = factory.isAlwaysSyncSend();
        drainTimeoutMs = factory.getDrainTimeout();
        clientId = factory.getClientID();
        String url = factory.getUrl();
        int redeliveriesMax = factory.getMaximumRedeliveries();
        long delayMs = factory.getRedeliveryDelay();
        dial = () -> new Request(Operation.CONNECT, 0)
                .text(url)
                .text(user)
                .text(password)
                .text(clientId)
                .number(redeliveriesMax)
                .number(delayMs)
                .call();
    }

    Request request(Operation operation) throws JMSException {
        connect();
        return new Request(operation, handle);
    }

    private void connect() throws JMSException {
        synchronized (connecting) {
            checkOpen();
            if (handle == 0) {
                Reply reply = dial.get();
                handle = reply.number();
                long watcher = reply.number();
                // As with ActiveMQ's client, an open connection keeps the JVM running.
                Thread monitor = new Thread(() -> watch(watcher), "trunkline-jms-connection");
                monitor.setDaemon(false);
                monitor.start();
            }
        }
    }

    private void watch(long watcher) {
        try {
            for (boolean hasEnded = false; !hasEnded; ) {
                Reply reply = new Request(Operation.AWAIT_FAILURE, watcher).call();
                hasEnded = reply.flag();
                JMSException failure = reply.failure();
                if (!(hasEnded && isClosed)) {
                    report(failure);
                }
            }
        } catch (JMSException failure) {
            report(failure);
        }
    }

    /** Tells of a failure that no caller can be told of. */
    void report(JMSException failure) {
        ExceptionListener told = listener;
        if (told == null) {
            Failures.LOG.log(System.Logger.Level.WARNING, "a failure found no ExceptionListener", failure);
        } else {
            Failures.callBack(() -> told.onException(failure));
        }
    }

    void checkOpen() throws IllegalStateException {
        if (isClosed) {
            throw new IllegalStateException("the connection is closed");
        }
    }

    /** Returns whether it is started, after waiting so long for that. */
    boolean awaitStart(long patienceMs) throws InterruptedException {
        if (!isStarted && patienceMs > 0) {
            synchronized (this) {
                if (!isStarted && !isClosed) {
                    wait(patienceMs);
                }
            }
        }
        return isStarted;
    }

    boolean isStarted() {
        return isStarted;
    }

    private synchronized void setStarted(boolean started) {
        isStarted = started;
        notifyAll();
    }

    Address createTemporary(boolean isTopic) throws JMSException {
        Reply reply = request(Operation.TEMPORARY).flag(isTopic).call();
        Address temporary = Address.parse(reply.text(), this);
        temporaries.put(temporary, reply.number());
        return temporary;
    }

    void delete(Temporary temporary) throws JMSException {
        checkOpen();
        Long own = temporaries.get(temporary);
        if (own == null) {
            throw temporary.notOwn();
        }
        new Request(Operation.DELETE, own).call();
        temporaries.remove(temporary);
        Request.close(own);
    }

    JmsSession openSession(int mode, Style sessionStyle) throws JMSException {
        JmsSession session = new JmsSession(this, mode, sessionStyle);
        sessions.add(session);
        return session;
    }

    private static int mode(boolean isTransacted, int mode) throws JMSException {
        if (!isTransacted && mode == Session.SESSION_TRANSACTED) {
            throw new JMSException("a session that is not transacted needs a mode of acknowledgement");
        }
        return isTransacted ? Session.SESSION_TRANSACTED : mode;
    }

    private ConnectionConsumer refuseConsumer(Style needed) throws JMSException {
        style.require(needed);
        throw Failures.unsupported("connection consumers, which are for application servers");
    }

    @Override
    public Session createSession() throws JMSException {
        return createSession(Session.AUTO_ACKNOWLEDGE);
    }

    @Override
    public Session createSession(int mode) throws JMSException {
        return openSession(mode, Style.UNIFIED);
    }

    @Override
    public Session createSession(boolean isTransacted, int mode) throws JMSException {
        return openSession(mode(isTransacted, mode), Style.UNIFIED);
    }

    @Override
    public QueueSession createQueueSession(boolean isTransacted, int mode) throws JMSException {
        return openSession(mode(isTransacted, mode), Style.QUEUES);
    }

    @Override
    public TopicSession createTopicSession(boolean isTransacted, int mode) throws JMSException {
        return openSession(mode(isTransacted, mode), Style.TOPICS);
    }

    @Override
    public String getClientID() throws JMSException {
        checkOpen();
        return clientId;
    }

    @Override
    public void setClientID(String id) throws JMSException {
        synchronized (connecting) {
            checkOpen();
            if (handle != 0 || clientId != null) {
                throw new IllegalStateException("a client id can be set once, before the connection is used");
            } else if (id == null) {
                throw new InvalidClientIDException("the client id is null");
            }
            clientId = id;
            try {
                connect();
            } catch (JMSException refused) {
                clientId = null;
                throw refused;
            }
        }
    }

    @Override
    public ConnectionMetaData getMetaData() throws JMSException {
        checkOpen();
        return new MetaData();
    }

    @Override
    public ExceptionListener getExceptionListener() throws JMSException {
        checkOpen();
        return listener;
    }

    @Override
    public void setExceptionListener(ExceptionListener newListener) throws JMSException {
        checkOpen();
        listener = newListener;
    }

    @Override
    public void start() throws JMSException {
        connect();
        setStarted(true);
    }

    @Override
    public void stop() throws JMSException {
        checkOpen();
        for (SessionCore session : sessions) {
            session.dispatcher.checkOutside("stop its own connection");
        }
        setStarted(false);
        sessions.forEach(session -> session.dispatcher.awaitPause());
    }

    @Override
    public void close() throws JMSException {
        for (SessionCore session : sessions) {
            session.checkOutsideCallbacks("close its own connection");
        }
        setStarted(false);
        // A listener that is running may go on using its session.
        sessions.forEach(session -> session.dispatcher.awaitPause());
        synchronized (connecting) {
            if (isClosed) {
                return;
            }
            isClosed = true;
        }
        sessions.forEach(session -> session.isClosing = true);
        setStarted(false);
        List<Failures.Action> steps = new ArrayList<>();
        if (drainTimeoutMs > 0) {
            steps.add(() -> new Request(Operation.DRAIN, handle).number(drainTimeoutMs).call());
        }
        // The connection goes first, since only its closing has a time limit.
        steps.add(() -> Request.close(handle));
        sessions.forEach(session -> steps.add(session::close));
        temporaries.values().forEach(temporary -> steps.add(() -> Request.close(temporary)));
        if (handle != 0) {
            Failures.runAll(steps);
        }
    }

    @Override
    public ConnectionConsumer createConnectionConsumer(
            Destination destination, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(style);
    }

    @Override
    public ConnectionConsumer createConnectionConsumer(
            Queue queue, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(Style.QUEUES);
    }

    @Override
    public ConnectionConsumer createConnectionConsumer(
            Topic topic, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(Style.TOPICS);
    }

    @Override
    public ConnectionConsumer createDurableConnectionConsumer(
            Topic topic, String name, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(Style.TOPICS);
    }

    @Override
    public ConnectionConsumer createSharedConnectionConsumer(
            Topic topic, String name, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(Style.TOPICS);
    }

    @Override
    public ConnectionConsumer createSharedDurableConnectionConsumer(
            Topic topic, String name, String selector, ServerSessionPool pool, int max) throws JMSException {
        return refuseConsumer(Style.TOPICS);
    }
}
