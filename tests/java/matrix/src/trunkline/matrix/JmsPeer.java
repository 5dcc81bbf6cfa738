package trunkline.matrix;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageEOFException;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trunkline.support.Messages;

/** The client of ActiveMQ or Artemis, or Qpid JMS. */
final class JmsPeer implements Peer {
    private final Session session;
    private MessageConsumer consumer;
    private Destination subscribed;
    private Destination replyTo;
    private Message received;

    JmsPeer(Connection connection) throws JMSException {
        connection.start();
        session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }

    @Override
    public void subscribe(Kind kind, String name, String selector) throws JMSException {
        subscribed = switch (kind) {
            case QUEUE -> session.createQueue(name);
            case TOPIC -> session.createTopic(name);
            case TEMPORARY_QUEUE -> session.createTemporaryQueue();
            case TEMPORARY_TOPIC -> session.createTemporaryTopic();
        };
        consumer = session.createConsumer(subscribed, selector);
    }

    @Override
    public void expectReplies(Kind kind, String name) throws JMSException {
        subscribe(kind, name, null);
        replyTo = subscribed;
    }

    @Override
    public void publish(String topic, Sample sample) throws JMSException {
        Message message = withBody(sample.body());
        message.setJMSCorrelationID(sample.correlationId());
        message.setJMSType(sample.type());
        message.setJMSReplyTo(replyTo);
        for (Map.Entry<String, ?> property : sample.properties().entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }
        int mode = sample.persistent() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT;
        session.createProducer(session.createTopic(topic)).send(message, mode, Message.DEFAULT_PRIORITY, 0);
    }

    @Override
    public Sample receive() throws JMSException {
        received = Messages.receive(consumer);
        Map<String, Object> properties = new HashMap<>();
        for (Enumeration<?> names = received.getPropertyNames(); names.hasMoreElements(); ) {
            String name = (String) names.nextElement();
            properties.put(name, received.getObjectProperty(name));
        }
        boolean persistent = received.getJMSDeliveryMode() == DeliveryMode.PERSISTENT;
        return new Sample(body(received), persistent, received.getJMSCorrelationID(), received.getJMSType(), properties);
    }

    @Override
    public void reply(String text) throws JMSException {
        Message reply = session.createTextMessage(text);
        reply.setJMSCorrelationID(received.getJMSCorrelationID());
        session.createProducer(received.getJMSReplyTo()).send(reply);
    }

    private Message withBody(Object body) throws JMSException {
        if (body instanceof byte[] bytes) {
            BytesMessage message = session.createBytesMessage();
            message.writeBytes(bytes);
            return message;
        }
        if (body instanceof Map<?, ?> map) {
            MapMessage message = session.createMapMessage();
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                message.setObject((String) entry.getKey(), entry.getValue());
            }
            return message;
        }
        if (body instanceof List<?> values) {
            StreamMessage message = session.createStreamMessage();
            for (Object value : values) {
                message.writeObject(value);
            }
            return message;
        }
        return session.createTextMessage((String) body);
    }

    private static Object body(Message message) throws JMSException {
        if (message instanceof BytesMessage bytesMessage) {
            byte[] bytes = new byte[(int) bytesMessage.getBodyLength()];
            bytesMessage.readBytes(bytes);
            return bytes;
        }
        if (message instanceof MapMessage mapMessage) {
            Map<String, Object> map = new HashMap<>();
            for (Enumeration<?> names = mapMessage.getMapNames(); names.hasMoreElements(); ) {
                String name = (String) names.nextElement();
                map.put(name, mapMessage.getObject(name));
            }
            return map;
        }
        if (message instanceof StreamMessage stream) {
            List<Object> values = new ArrayList<>();
            try {
                while (true) {
                    values.add(stream.readObject());
                }
            } catch (MessageEOFException end) {
                return values;
            }
        }
        return Messages.text(message);
    }
}
