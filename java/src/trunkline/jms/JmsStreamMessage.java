package trunkline.jms;

import jakarta.jms.JMSException;
import jakarta.jms.MessageEOFException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.StreamMessage;
import java.util.Arrays;
import java.util.List;

final class JmsStreamMessage extends JmsMessage implements StreamMessage {
    private static final int BETWEEN_ITEMS = -1;

    final List<Object> items;
    private int next;
    /** How much of an array has been read. */
    private int offset = BETWEEN_ITEMS;

    JmsStreamMessage(List<Object> items) {
        this.items = items;
    }

    @Override
    Object body() throws JMSException {
        throw new MessageFormatException("a stream has no body that can be read at once");
    }

    private Object peek() throws JMSException {
        checkReadable();
        if (next == items.size()) {
            throw new MessageEOFException("the stream has no more items");
        }
        return items.get(next);
    }

    /** An item that cannot be converted stays, to be read as another type. */
    private <T> T read(Conversions.To<T> conversion) throws JMSException {
        if (offset != BETWEEN_ITEMS) {
            throw new MessageFormatException("an array has been read only in part");
        }
        T value = conversion.convert(peek());
        next++;
        return value;
    }

    @Override
    public void clearBody() {
        reset();
        super.clearBody();
        items.clear();
    }

    @Override
    public void reset() {
        isBodyReadOnly = true;
        next = 0;
        offset = BETWEEN_ITEMS;
    }

    @Override
    public int readBytes(byte[] buffer) throws JMSException {
        Object item = peek();
        byte[] bytes = item instanceof byte[] array ? array : Conversions.toBytes(item);
        if (bytes == null || offset == bytes.length) {
            offset = BETWEEN_ITEMS;
            next++;
            return -1;
        }
        int start = Math.max(offset, 0);
        int count = Math.min(buffer.length, bytes.length - start);
        System.arraycopy(bytes, start, buffer, 0, count);
        offset = start + count;
        if (count < buffer.length) {
            offset = BETWEEN_ITEMS;
            next++;
        }
        return count;
    }

    @Override
    public Object readObject() throws JMSException {
        return read(Conversions::copy);
    }

    @Override
    public void writeObject(Object value) throws JMSException {
        checkWritable();
        items.add(Conversions.checkItem(value));
    }

    @Override
    public void writeBytes(byte[] value, int start, int length) throws JMSException {
        writeObject(Arrays.copyOfRange(value, start, start + length));
    }

    @Override
    public boolean readBoolean() throws JMSException {
        return read(Conversions::toBoolean);
    }

    @Override
    public void writeBoolean(boolean value) throws JMSException {
        writeObject(value);
    }

    @Override
    public byte readByte() throws JMSException {
        return read(Conversions::toByte);
    }

    @Override
    public void writeByte(byte value) throws JMSException {
        writeObject(value);
    }

    @Override
    public short readShort() throws JMSException {
        return read(Conversions::toShort);
    }

    @Override
    public void writeShort(short value) throws JMSException {
        writeObject(value);
    }

    @Override
    public int readInt() throws JMSException {
        return read(Conversions::toInt);
    }

    @Override
    public void writeInt(int value) throws JMSException {
        writeObject(value);
    }

    @Override
    public long readLong() throws JMSException {
        return read(Conversions::toLong);
    }

    @Override
    public void writeLong(long value) throws JMSException {
        writeObject(value);
    }

    @Override
    public float readFloat() throws JMSException {
        return read(Conversions::toFloat);
    }

    @Override
    public void writeFloat(float value) throws JMSException {
        writeObject(value);
    }

    @Override
    public double readDouble() throws JMSException {
        return read(Conversions::toDouble);
    }

    @Override
    public void writeDouble(double value) throws JMSException {
        writeObject(value);
    }

    @Override
    public String readString() throws JMSException {
        return read(Conversions::toText);
    }

    @Override
    public void writeString(String value) throws JMSException {
        writeObject(value);
    }

    @Override
    public char readChar() throws JMSException {
        return read(Conversions::toChar);
    }

    @Override
    public void writeChar(char value) throws JMSException {
        writeObject(value);
    }

    @Override
    public void writeBytes(byte[] value) throws JMSException {
        writeObject(value);
    }
}
