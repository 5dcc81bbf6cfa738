package trunkline.jms;

import jakarta.jms.CompletionListener;
import jakarta.jms.Destination;
import jakarta.jms.JMSProducer;
import java.util.Collections;
import java.util.Set;

/** What a producer of the simplified API sets on each message. */
abstract class SimpleProducerSettings implements JMSProducer {
    final SendOptions options = new SendOptions();
    /** Holds the headers and properties. */
    final JmsMessage template = new JmsMessage();

    CompletionListener listener;

    @Override
    public CompletionListener getAsync() {
        return listener;
    }

    @Override
    public JMSProducer setAsync(CompletionListener value) {
        listener = value;
        return this;
    }

    @Override
    public boolean getDisableMessageID() {
        return options.disablesId;
    }

    @Override
    public JMSProducer setDisableMessageID(boolean value) {
        options.disablesId = value;
        return this;
    }

    @Override
    public boolean getDisableMessageTimestamp() {
        return options.disablesTimestamp;
    }

    @Override
    public JMSProducer setDisableMessageTimestamp(boolean value) {
        options.disablesTimestamp = value;
        return this;
    }

    @Override
    public int getDeliveryMode() {
        return options.deliveryMode;
    }

    @Override
    public JMSProducer setDeliveryMode(int value) {
        Failures.run(() -> options.deliveryMode = SendOptions.checkDeliveryMode(value));
        return this;
    }

    @Override
    public int getPriority() {
        return options.priority;
    }

    @Override
    public JMSProducer setPriority(int value) {
        Failures.run(() -> options.priority = SendOptions.checkPriority(value));
        return this;
    }

    @Override
    public long getTimeToLive() {
        return options.timeToLiveMs;
    }

    @Override
    public JMSProducer setTimeToLive(long value) {
        options.timeToLiveMs = value;
        return this;
    }

    @Override
    public long getDeliveryDelay() {
        return options.delayMs;
    }

    @Override
    public JMSProducer setDeliveryDelay(long value) {
        options.delayMs = value;
        return this;
    }

    @Override
    public String getJMSCorrelationID() {
        return template.getJMSCorrelationID();
    }

    @Override
    public JMSProducer setJMSCorrelationID(String value) {
        template.setJMSCorrelationID(value);
        return this;
    }

    @Override
    public byte[] getJMSCorrelationIDAsBytes() {
        return template.getJMSCorrelationIDAsBytes();
    }

    @Override
    public JMSProducer setJMSCorrelationIDAsBytes(byte[] value) {
        template.setJMSCorrelationIDAsBytes(value);
        return this;
    }

    @Override
    public String getJMSType() {
        return template.getJMSType();
    }

    @Override
    public JMSProducer setJMSType(String value) {
        template.setJMSType(value);
        return this;
    }

    @Override
    public Destination getJMSReplyTo() {
        return template.getJMSReplyTo();
    }

    @Override
    public JMSProducer setJMSReplyTo(Destination value) {
        template.setJMSReplyTo(value);
        return this;
    }

    @Override
    public JMSProducer clearProperties() {
        template.clearProperties();
        return this;
    }

    @Override
    public boolean propertyExists(String name) {
        return template.propertyExists(name);
    }

    @Override
    public Set<String> getPropertyNames() {
        return Collections.unmodifiableSet(template.properties.keySet());
    }

    @Override
    public Object getObjectProperty(String name) {
        return template.getObjectProperty(name);
    }

    @Override
    public JMSProducer setProperty(String name, Object value) {
        Failures.run(() -> template.setObjectProperty(name, value));
        return this;
    }

    @Override
    public boolean getBooleanProperty(String name) {
        return Failures.get(() -> template.getBooleanProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, boolean value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public byte getByteProperty(String name) {
        return Failures.get(() -> template.getByteProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, byte value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public short getShortProperty(String name) {
        return Failures.get(() -> template.getShortProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, short value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public int getIntProperty(String name) {
        return Failures.get(() -> template.getIntProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, int value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public long getLongProperty(String name) {
        return Failures.get(() -> template.getLongProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, long value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public float getFloatProperty(String name) {
        return Failures.get(() -> template.getFloatProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, float value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public double getDoubleProperty(String name) {
        return Failures.get(() -> template.getDoubleProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, double value) {
        return setProperty(name, (Object) value);
    }

    @Override
    public String getStringProperty(String name) {
        return Failures.get(() -> template.getStringProperty(name));
    }

    @Override
    public JMSProducer setProperty(String name, String value) {
        return setProperty(name, (Object) value);
    }
}
