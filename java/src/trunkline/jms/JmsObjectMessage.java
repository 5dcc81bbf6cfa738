package trunkline.jms;

import jakarta.jms.JMSException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.ObjectMessage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;

final class JmsObjectMessage extends JmsMessage implements ObjectMessage {
    private final TrustedPackages trusted;
    /** Empty for no object. */
    byte[] serialized;
    /** What this process has serialised itself needs no suspicion. */
    private boolean isOwn;

    JmsObjectMessage(TrustedPackages trusted, byte[] serialized) {
        this.trusted = trusted;
        this.serialized = serialized;
    }

    static byte[] serialize(Serializable object) throws MessageFormatException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        if (object != null) {
            try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
                output.writeObject(object);
            } catch (IOException failure) {
                throw Failures.caused(new MessageFormatException("cannot serialise it: " + failure), failure);
            }
        }
        return bytes.toByteArray();
    }

    @Override
    Object body() throws JMSException {
        return getObject();
    }

    @Override
    public Serializable getObject() throws JMSException {
        return serialized.length == 0 ? null : (isOwn ? TrustedPackages.ALL : trusted).deserialize(serialized);
    }

    @Override
    public void setObject(Serializable object) throws JMSException {
        checkWritable();
        serialized = serialize(object);
        isOwn = true;
    }

    @Override
    public void clearBody() {
        super.clearBody();
        serialized = new byte[0];
    }
}
