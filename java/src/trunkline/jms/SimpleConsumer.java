package trunkline.jms;

import jakarta.jms.JMSConsumer;
import jakarta.jms.Message;
import jakarta.jms.MessageListener;

/** A consumer of the simplified API. */
final class SimpleConsumer implements JMSConsumer {
    private final JmsConsumer consumer;

    SimpleConsumer(JmsConsumer consumer) {
        this.consumer = consumer;
    }

    @Override
    public String getMessageSelector() {
        return Failures.get(() -> consumer.getMessageSelector());
    }

    @Override
    public MessageListener getMessageListener() {
        return Failures.get(() -> consumer.getMessageListener());
    }

    @Override
    public void setMessageListener(MessageListener listener) {
        Failures.run(() -> consumer.setMessageListener(listener));
    }

    @Override
    public Message receive() {
        return Failures.get(() -> consumer.receive());
    }

    @Override
    public Message receive(long timeoutMs) {
        return Failures.get(() -> consumer.receive(timeoutMs));
    }

    @Override
    public Message receiveNoWait() {
        return Failures.get(() -> consumer.receiveNoWait());
    }

    @Override
    public <T> T receiveBody(Class<T> type) {
        return receiveBody(type, 0);
    }

    @Override
    public <T> T receiveBody(Class<T> type, long timeoutMs) {
        return Failures.get(() -> consumer.receiveBody(type, timeoutMs));
    }

    @Override
    public <T> T receiveBodyNoWait(Class<T> type) {
        return Failures.get(() -> consumer.receiveBody(type, JmsConsumer.NO_WAIT));
    }

    @Override
    public void close() {
        Failures.run(() -> consumer.close());
    }
}
