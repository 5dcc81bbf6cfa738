package trunkline.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.ConnectionMetaData;
import jakarta.jms.Destination;
import jakarta.jms.ExceptionListener;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import jakarta.jms.StreamMessage;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import java.io.Serializable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** The simplified API: a session, and a share in a connection. */
final class SimpleContext implements JMSContext {
    private final JmsConnection connection;
    /** How many contexts on the connection are open. */
    private final AtomicInteger sharers;

    private final int mode;
    private final AtomicBoolean isClosed = new AtomicBoolean();
    /** Made at its first use, so that a client id can be set before. */
    private JmsSession session;

    private boolean startsItself = true;

    SimpleContext(JmsConnection connection, AtomicInteger sharers, int mode) {
        this.connection = connection;
        this.sharers = sharers;
        this.mode = mode;
        sharers.incrementAndGet();
    }

    private JmsConnection connection() throws JMSException {
        if (isClosed.get()) {
            throw new IllegalStateException("the context is closed");
        }
        return connection;
    }

    private synchronized JmsSession session() throws JMSException {
        JmsConnection open = connection();
        if (session == null) {
            session = open.openSession(mode, Style.UNIFIED);
        }
        return session;
    }

    private synchronized JmsSession sessionIfAny() {
        return session;
    }

    private JMSConsumer consume(Failures.Query<JmsConsumer> opening) {
        JMSConsumer consumer = new SimpleConsumer(Failures.get(opening));
        if (startsItself) {
            start();
        }
        return consumer;
    }

    @Override
    public void close() {
        Failures.run(() -> {
            JmsSession own = sessionIfAny();
            if (own != null) {
                own.checkOutsideCallbacks("close its own context");
                // A listener that is running may go on using the context.
                own.isClosing = true;
                own.dispatcher.awaitPause();
            }
            if (isClosed.getAndSet(true)) {
                return;
            } else if (sharers.decrementAndGet() == 0) {
                connection.close();
            } else if (own != null) {
                own.close();
            }
        });
    }

    @Override
    public JMSContext createContext(int newMode) {
        return Failures.get(() -> new SimpleContext(connection(), sharers, SessionCore.checkMode(newMode)));
    }

    @Override
    public JMSProducer createProducer() {
        return new SimpleProducer(Failures.get(this::session));
    }

    @Override
    public boolean getAutoStart() {
        return startsItself;
    }

    @Override
    public void setAutoStart(boolean starts) {
        startsItself = starts;
    }

    @Override
    public int getSessionMode() {
        return mode;
    }

    @Override
    public boolean getTransacted() {
        return mode == SESSION_TRANSACTED;
    }

    @Override
    public String getClientID() {
        return Failures.get(() -> connection().getClientID());
    }

    @Override
    public void setClientID(String id) {
        Failures.run(() -> connection().setClientID(id));
    }

    @Override
    public ConnectionMetaData getMetaData() {
        return Failures.get(() -> connection().getMetaData());
    }

    @Override
    public ExceptionListener getExceptionListener() {
        return Failures.get(() -> connection().getExceptionListener());
    }

    @Override
    public void setExceptionListener(ExceptionListener listener) {
        Failures.run(() -> connection().setExceptionListener(listener));
    }

    @Override
    public void start() {
        Failures.run(() -> connection().start());
    }

    @Override
    public void stop() {
        Failures.run(() -> connection().stop());
    }

    @Override
    public void acknowledge() {
        Failures.run(() -> session().acknowledge());
    }

    @Override
    public void commit() {
        Failures.run(() -> session().commit());
    }

    @Override
    public void rollback() {
        Failures.run(() -> session().rollback());
    }

    @Override
    public void recover() {
        Failures.run(() -> session().recover());
    }

    @Override
    public void unsubscribe(String name) {
        Failures.run(() -> session().unsubscribe(name));
    }

    @Override
    public Message createMessage() {
        return Failures.get(() -> session().createMessage());
    }

    @Override
    public BytesMessage createBytesMessage() {
        return Failures.get(() -> session().createBytesMessage());
    }

    @Override
    public MapMessage createMapMessage() {
        return Failures.get(() -> session().createMapMessage());
    }

    @Override
    public StreamMessage createStreamMessage() {
        return Failures.get(() -> session().createStreamMessage());
    }

    @Override
    public TextMessage createTextMessage() {
        return Failures.get(() -> session().createTextMessage());
    }

    @Override
    public TextMessage createTextMessage(String text) {
        return Failures.get(() -> session().createTextMessage(text));
    }

    @Override
    public ObjectMessage createObjectMessage() {
        return Failures.get(() -> session().createObjectMessage());
    }

    @Override
    public ObjectMessage createObjectMessage(Serializable object) {
        return Failures.get(() -> session().createObjectMessage(object));
    }

    @Override
    public Queue createQueue(String name) {
        return Failures.get(() -> session().createQueue(name));
    }

    @Override
    public Topic createTopic(String name) {
        return Failures.get(() -> session().createTopic(name));
    }

    @Override
    public TemporaryQueue createTemporaryQueue() {
        return Failures.get(() -> session().createTemporaryQueue());
    }

    @Override
    public TemporaryTopic createTemporaryTopic() {
        return Failures.get(() -> session().createTemporaryTopic());
    }

    @Override
    public QueueBrowser createBrowser(Queue queue) {
        return Failures.get(() -> session().createBrowser(queue));
    }

    @Override
    public QueueBrowser createBrowser(Queue queue, String selector) {
        return Failures.get(() -> session().createBrowser(queue, selector));
    }

    @Override
    public JMSConsumer createConsumer(Destination destination) {
        return consume(() -> session().createConsumer(destination));
    }

    @Override
    public JMSConsumer createConsumer(Destination destination, String selector) {
        return consume(() -> session().createConsumer(destination, selector));
    }

    @Override
    public JMSConsumer createConsumer(Destination destination, String selector, boolean noLocal) {
        return consume(() -> session().createConsumer(destination, selector, noLocal));
    }

    @Override
    public JMSConsumer createDurableConsumer(Topic topic, String name) {
        return consume(() -> session().createDurableConsumer(topic, name));
    }

    @Override
    public JMSConsumer createDurableConsumer(Topic topic, String name, String selector, boolean noLocal) {
        return consume(() -> session().createDurableConsumer(topic, name, selector, noLocal));
    }

    @Override
    public JMSConsumer createSharedConsumer(Topic topic, String name) {
        return consume(() -> session().createSharedConsumer(topic, name));
    }

    @Override
    public JMSConsumer createSharedConsumer(Topic topic, String name, String selector) {
        return consume(() -> session().createSharedConsumer(topic, name, selector));
    }

    @Override
    public JMSConsumer createSharedDurableConsumer(Topic topic, String name) {
        return consume(() -> session().createSharedDurableConsumer(topic, name));
    }

    @Override
    public JMSConsumer createSharedDurableConsumer(Topic topic, String name, String selector) {
        return consume(() -> session().createSharedDurableConsumer(topic, name, selector));
    }
}
