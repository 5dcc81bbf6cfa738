package trunkline.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageNotReadableException;
import jakarta.jms.MessageNotWriteableException;

/** The headers of a message. By itself it is one without a body. */
class JmsMessage extends PropertyHolder {
    /** Where it was received, if it was. */
    SessionCore session;

    boolean isBodyReadOnly;
    private String id;
    private long timestampMs;
    private String correlationId;
    private Destination replyTo;
    private Destination destination;
    private int deliveryMode = DEFAULT_DELIVERY_MODE;
    private boolean isRedelivered;
    private String type;
    private long expirationMs;
    private long deliveryTimeMs;
    private int priority = DEFAULT_PRIORITY;

    /** The body as {@link #getBody} gives it, or null if there is none. */
    Object body() throws JMSException {
        return null;
    }

    final void checkWritable() throws MessageNotWriteableException {
        if (isBodyReadOnly) {
            throw new MessageNotWriteableException("the body is read-only until it is cleared");
        }
    }

    final void checkReadable() throws MessageNotReadableException {
        if (!isBodyReadOnly) {
            throw new MessageNotReadableException("the body is write-only until it is reset");
        }
    }

    @Override
    public void clearBody() {
        isBodyReadOnly = false;
    }

    @Override
    public <T> T getBody(Class<T> wanted) throws JMSException {
        Object body = body();
        if (body != null && !wanted.isInstance(body)) {
            throw new MessageFormatException("the body is not a " + wanted.getTypeName());
        }
        return wanted.cast(body);
    }

    @Override
    @SuppressWarnings("rawtypes") // As the interface has it.
    public boolean isBodyAssignableTo(Class wanted) throws JMSException {
        try {
            Object body = body();
            return body == null || wanted.isInstance(body);
        } catch (MessageFormatException unreadable) {
            return false;
        }
    }

    @Override
    public void acknowledge() throws JMSException {
        if (session != null) {
            session.acknowledge();
        }
    }

    @Override
    public byte[] getJMSCorrelationIDAsBytes() {
        return correlationId == null ? null : correlationId.getBytes(UTF_8);
    }

    @Override
    public void setJMSCorrelationIDAsBytes(byte[] value) {
        correlationId = value == null ? null : new String(value, UTF_8);
    }

    @Override
    public String getJMSMessageID() {
        return id;
    }

    @Override
    public void setJMSMessageID(String value) {
        id = value;
    }

    @Override
    public long getJMSTimestamp() {
        return timestampMs;
    }

    @Override
    public void setJMSTimestamp(long value) {
        timestampMs = value;
    }

    @Override
    public String getJMSCorrelationID() {
        return correlationId;
    }

    @Override
    public void setJMSCorrelationID(String value) {
        correlationId = value;
    }

    @Override
    public Destination getJMSReplyTo() {
        return replyTo;
    }

    @Override
    public void setJMSReplyTo(Destination value) {
        replyTo = value;
    }

    @Override
    public Destination getJMSDestination() {
        return destination;
    }

    @Override
    public void setJMSDestination(Destination value) {
        destination = value;
    }

    @Override
    public int getJMSDeliveryMode() {
        return deliveryMode;
    }

    @Override
    public void setJMSDeliveryMode(int value) {
        deliveryMode = value;
    }

    @Override
    public boolean getJMSRedelivered() {
        return isRedelivered;
    }

    @Override
    public void setJMSRedelivered(boolean value) {
        isRedelivered = value;
    }

    @Override
    public String getJMSType() {
        return type;
    }

    @Override
    public void setJMSType(String value) {
        type = value;
    }

    @Override
    public long getJMSExpiration() {
        return expirationMs;
    }

    @Override
    public void setJMSExpiration(long value) {
        expirationMs = value;
    }

    @Override
    public long getJMSDeliveryTime() {
        return deliveryTimeMs;
    }

    @Override
    public void setJMSDeliveryTime(long value) {
        deliveryTimeMs = value;
    }

    @Override
    public int getJMSPriority() {
        return priority;
    }

    @Override
    public void setJMSPriority(int value) {
        priority = value;
    }
}
