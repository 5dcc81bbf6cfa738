package trunkline.jms;

import jakarta.jms.JMSException;
import jakarta.jms.TextMessage;

final class JmsTextMessage extends JmsMessage implements TextMessage {
    private String text;

    JmsTextMessage(String text) {
        this.text = text;
    }

    @Override
    Object body() {
        return text;
    }

    @Override
    public String getText() {
        return text;
    }

    @Override
    public void setText(String value) throws JMSException {
        checkWritable();
        text = value;
    }

    @Override
    public void clearBody() {
        super.clearBody();
        text = null;
    }
}
