package trunkline.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import jakarta.jms.QueueReceiver;
import jakarta.jms.QueueSender;
import jakarta.jms.QueueSession;
import jakarta.jms.StreamMessage;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import jakarta.jms.TopicPublisher;
import jakarta.jms.TopicSession;
import jakarta.jms.TopicSubscriber;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import trunkline.jms.Request.Operation;

/** Makes a session's messages, destinations, producers and consumers. */
final class JmsSession extends SessionCore implements QueueSession, TopicSession {
    private final Style style;

    JmsSession(JmsConnection connection, int mode, Style style) throws JMSException {
        super(connection, mode);
        this.style = style;
    }

    private void require(Style wanted) throws JMSException {
        checkOpen();
        style.require(wanted);
    }

    private static String checkName(String name) throws InvalidDestinationException {
        if (name == null || name.isBlank()) {
            throw new InvalidDestinationException("the name is null or empty");
        }
        return name;
    }

    private JmsConsumer subscribe(Interest interest) throws JMSException {
        require(Style.TOPICS);
        return new JmsConsumer(this, interest);
    }

    @Override
    public Message createMessage() throws JMSException {
        checkOpen();
        return new JmsMessage();
    }

    @Override
    public BytesMessage createBytesMessage() throws JMSException {
        checkOpen();
        return new JmsBytesMessage();
    }

    @Override
    public MapMessage createMapMessage() throws JMSException {
        checkOpen();
        return new JmsMapMessage(new LinkedHashMap<>());
    }

    @Override
    public StreamMessage createStreamMessage() throws JMSException {
        checkOpen();
        return new JmsStreamMessage(new ArrayList<>());
    }

    @Override
    public TextMessage createTextMessage() throws JMSException {
        checkOpen();
        return new JmsTextMessage(null);
    }

    @Override
    public TextMessage createTextMessage(String text) throws JMSException {
        checkOpen();
        return new JmsTextMessage(text);
    }

    @Override
    public ObjectMessage createObjectMessage() throws JMSException {
        checkOpen();
        return new JmsObjectMessage(connection.trusted, new byte[0]);
    }

    @Override
    public ObjectMessage createObjectMessage(Serializable object) throws JMSException {
        ObjectMessage message = createObjectMessage();
        message.setObject(object);
        return message;
    }

    @Override
    public Queue createQueue(String name) throws JMSException {
        require(Style.QUEUES);
        return new TrunklineQueue(checkName(name));
    }

    @Override
    public TemporaryQueue createTemporaryQueue() throws JMSException {
        require(Style.QUEUES);
        return (TemporaryQueue) connection.createTemporary(false);
    }

    @Override
    public Topic createTopic(String name) throws JMSException {
        require(Style.TOPICS);
        return new TrunklineTopic(checkName(name));
    }

    @Override
    public TemporaryTopic createTemporaryTopic() throws JMSException {
        require(Style.TOPICS);
        return (TemporaryTopic) connection.createTemporary(true);
    }

    @Override
    public MessageProducer createProducer(Destination destination) throws JMSException {
        return new JmsProducer(this, destination);
    }

    @Override
    public QueueSender createSender(Queue destination) throws JMSException {
        return new JmsProducer(this, destination);
    }

    @Override
    public TopicPublisher createPublisher(Topic destination) throws JMSException {
        return new JmsProducer(this, destination);
    }

    @Override
    public JmsConsumer createConsumer(Destination destination) throws JMSException {
        return createConsumer(destination, null);
    }

    @Override
    public JmsConsumer createConsumer(Destination destination, String selector) throws JMSException {
        return createConsumer(destination, selector, false);
    }

    @Override
    public JmsConsumer createConsumer(Destination destination, String selector, boolean noLocal) throws JMSException {
        return new JmsConsumer(this, new Interest(destination, selector, noLocal));
    }

    @Override
    public QueueReceiver createReceiver(Queue queue) throws JMSException {
        return createConsumer(queue);
    }

    @Override
    public QueueReceiver createReceiver(Queue queue, String selector) throws JMSException {
        return createConsumer(queue, selector);
    }

    @Override
    public TopicSubscriber createSubscriber(Topic topic) throws JMSException {
        return createConsumer(topic);
    }

    @Override
    public TopicSubscriber createSubscriber(Topic topic, String selector, boolean noLocal) throws JMSException {
        return createConsumer(topic, selector, noLocal);
    }

    @Override
    public JmsConsumer createDurableConsumer(Topic topic, String name) throws JMSException {
        return createDurableConsumer(topic, name, null, false);
    }

    @Override
    public JmsConsumer createDurableConsumer(Topic topic, String name, String selector, boolean noLocal)
            throws JMSException {
        return subscribe(new Interest(topic, selector, noLocal, name, true, false));
    }

    @Override
    public JmsConsumer createDurableSubscriber(Topic topic, String name) throws JMSException {
        return createDurableConsumer(topic, name, null, false);
    }

    @Override
    public JmsConsumer createDurableSubscriber(Topic topic, String name, String selector, boolean noLocal)
            throws JMSException {
        return createDurableConsumer(topic, name, selector, noLocal);
    }

    @Override
    public JmsConsumer createSharedConsumer(Topic topic, String name) throws JMSException {
        return createSharedConsumer(topic, name, null);
    }

    @Override
    public JmsConsumer createSharedConsumer(Topic topic, String name, String selector) throws JMSException {
        return subscribe(new Interest(topic, selector, false, name, false, true));
    }

    @Override
    public JmsConsumer createSharedDurableConsumer(Topic topic, String name) throws JMSException {
        return createSharedDurableConsumer(topic, name, null);
    }

    @Override
    public JmsConsumer createSharedDurableConsumer(Topic topic, String name, String selector) throws JMSException {
        return subscribe(new Interest(topic, selector, false, name, true, true));
    }

    @Override
    public void unsubscribe(String name) throws JMSException {
        require(Style.TOPICS);
        connection.request(Operation.UNSUBSCRIBE).text(checkName(name)).call();
    }

    @Override
    public QueueBrowser createBrowser(Queue queue) throws JMSException {
        return createBrowser(queue, null);
    }

    @Override
    public QueueBrowser createBrowser(Queue queue, String selector) throws JMSException {
        require(Style.QUEUES);
        return new JmsBrowser(this, new Interest(queue, selector, false));
    }
}
