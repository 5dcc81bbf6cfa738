package trunkline.jms;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatException;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;

/** A producer of the simplified API. */
final class SimpleProducer extends SimpleProducerSettings {
    private final JmsSession session;

    SimpleProducer(JmsSession session) {
        this.session = session;
    }

    private void stamp(Message message) throws JMSException {
        if (message == null) {
            throw new MessageFormatException("the message is null");
        }
        for (Map.Entry<String, Object> property : template.properties.entrySet()) {
            message.setObjectProperty(property.getKey(), property.getValue());
        }
        if (getJMSCorrelationID() != null) {
            message.setJMSCorrelationID(getJMSCorrelationID());
        }
        if (getJMSType() != null) {
            message.setJMSType(getJMSType());
        }
        if (getJMSReplyTo() != null) {
            message.setJMSReplyTo(getJMSReplyTo());
        }
    }

    @Override
    public JMSProducer send(Destination destination, Message message) {
        Failures.run(() -> {
            stamp(message);
            session.send(0, destination, message, options, listener);
        });
        return this;
    }

    @Override
    public JMSProducer send(Destination destination, String text) {
        return send(destination, new JmsTextMessage(text));
    }

    @Override
    public JMSProducer send(Destination destination, Map<String, Object> entries) {
        MapMessage message = new JmsMapMessage(new LinkedHashMap<>());
        if (entries != null) {
            entries.forEach((name, value) -> Failures.run(() -> message.setObject(name, value)));
        }
        return send(destination, message);
    }

    @Override
    public JMSProducer send(Destination destination, byte[] bytes) {
        return send(destination, JmsBytesMessage.readOnly(bytes == null ? new byte[0] : bytes.clone()));
    }

    @Override
    public JMSProducer send(Destination destination, Serializable object) {
        return send(destination, Failures.get(() -> session.createObjectMessage(object)));
    }
}
