package trunkline.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.MessageEOFException;
import jakarta.jms.MessageFormatException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.Objects;

final class JmsBytesMessage extends JmsMessage implements BytesMessage {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream(0);
    private final DataOutputStream output = new DataOutputStream(written);
    /** These two are for while it is read-only. */
    private byte[] content;

    private ByteArrayInputStream input;

    private interface Read<T> {
        T from(DataInputStream input) throws IOException;
    }

    private interface Write {
        void run() throws IOException;
    }

    static JmsBytesMessage readOnly(byte[] content) {
        JmsBytesMessage message = new JmsBytesMessage();
        message.content = content;
        message.isBodyReadOnly = true;
        message.reset();
        return message;
    }

    byte[] content() {
        return isBodyReadOnly ? content : written.toByteArray();
    }

    @Override
    Object body() {
        reset();
        return content.length == 0 ? null : content.clone();
    }

    /** A read that fails leaves the position where it was. */
    private <T> T read(Read<T> read) throws JMSException {
        checkReadable();
        input.mark(0);
        try {
            return read.from(new DataInputStream(input));
        } catch (IOException failure) {
            input.reset();
            throw failure instanceof EOFException
                    ? new MessageEOFException("the body has too few bytes left")
                    : Failures.caused(new MessageFormatException(failure.getMessage()), failure);
        }
    }

    private void write(Write write) throws JMSException {
        checkWritable();
        try {
            write.run();
        } catch (IOException failure) {
            throw Failures.caused(new MessageFormatException(failure.getMessage()), failure);
        }
    }

    @Override
    public void clearBody() {
        super.clearBody();
        written.reset();
    }

    @Override
    public void reset() {
        content = content();
        input = new ByteArrayInputStream(content);
        isBodyReadOnly = true;
    }

    @Override
    public long getBodyLength() throws JMSException {
        checkReadable();
        return content.length;
    }

    @Override
    public int readBytes(byte[] buffer) throws JMSException {
        return readBytes(buffer, buffer.length);
    }

    @Override
    public int readBytes(byte[] buffer, int length) throws JMSException {
        return read(data -> data.read(buffer, 0, length));
    }

    @Override
    public void writeBytes(byte[] value) throws JMSException {
        write(() -> output.write(value));
    }

    @Override
    public void writeBytes(byte[] value, int offset, int length) throws JMSException {
        write(() -> output.write(value, offset, length));
    }

    @Override
    public void writeObject(Object value) throws JMSException {
        Object item = Conversions.checkItem(Objects.requireNonNull(value, "null has no bytes"));
        if (item instanceof Boolean typed) {
            writeBoolean(typed);
        } else if (item instanceof Byte typed) {
            writeByte(typed);
        } else if (item instanceof Short typed) {
            writeShort(typed);
        } else if (item instanceof Character typed) {
            writeChar(typed);
        } else if (item instanceof Integer typed) {
            writeInt(typed);
        } else if (item instanceof Long typed) {
            writeLong(typed);
        } else if (item instanceof Float typed) {
            writeFloat(typed);
        } else if (item instanceof Double typed) {
            writeDouble(typed);
        } else if (item instanceof String typed) {
            writeUTF(typed);
        } else {
            writeBytes((byte[]) item);
        }
    }

    @Override
    public int readUnsignedByte() throws JMSException {
        return read(DataInputStream::readUnsignedByte);
    }

    @Override
    public int readUnsignedShort() throws JMSException {
        return read(DataInputStream::readUnsignedShort);
    }

    @Override
    public boolean readBoolean() throws JMSException {
        return read(DataInputStream::readBoolean);
    }

    @Override
    public void writeBoolean(boolean value) throws JMSException {
        write(() -> output.writeBoolean(value));
    }

    @Override
    public byte readByte() throws JMSException {
        return read(DataInputStream::readByte);
    }

    @Override
    public void writeByte(byte value) throws JMSException {
        write(() -> output.writeByte(value));
    }

    @Override
    public short readShort() throws JMSException {
        return read(DataInputStream::readShort);
    }

    @Override
    public void writeShort(short value) throws JMSException {
        write(() -> output.writeShort(value));
    }

    @Override
    public int readInt() throws JMSException {
        return read(DataInputStream::readInt);
    }

    @Override
    public void writeInt(int value) throws JMSException {
        write(() -> output.writeInt(value));
    }

    @Override
    public long readLong() throws JMSException {
        return read(DataInputStream::readLong);
    }

    @Override
    public void writeLong(long value) throws JMSException {
        write(() -> output.writeLong(value));
    }

    @Override
    public float readFloat() throws JMSException {
        return read(DataInputStream::readFloat);
    }

    @Override
    public void writeFloat(float value) throws JMSException {
        write(() -> output.writeFloat(value));
    }

    @Override
    public double readDouble() throws JMSException {
        return read(DataInputStream::readDouble);
    }

    @Override
    public void writeDouble(double value) throws JMSException {
        write(() -> output.writeDouble(value));
    }

    @Override
    public char readChar() throws JMSException {
        return read(DataInputStream::readChar);
    }

    @Override
    public void writeChar(char value) throws JMSException {
        write(() -> output.writeChar(value));
    }

    @Override
    public String readUTF() throws JMSException {
        return read(data -> data.readUTF());
    }

    @Override
    public void writeUTF(String value) throws JMSException {
        write(() -> output.writeUTF(value));
    }
}
