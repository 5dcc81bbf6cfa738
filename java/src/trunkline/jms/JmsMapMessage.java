package trunkline.jms;

import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

final class JmsMapMessage extends JmsMessage implements MapMessage {
    final Map<String, Object> entries;

    JmsMapMessage(Map<String, Object> entries) {
        this.entries = entries;
    }

    @Override
    Object body() {
        return entries.isEmpty() ? null : new LinkedHashMap<>(entries);
    }

    @Override
    public void clearBody() {
        super.clearBody();
        entries.clear();
    }

    @Override
    public boolean itemExists(String name) {
        return entries.containsKey(name);
    }

    @Override
    public Enumeration<String> getMapNames() {
        return Collections.enumeration(List.copyOf(entries.keySet()));
    }

    @Override
    public Object getObject(String name) {
        return Conversions.copy(entries.get(name));
    }

    @Override
    public void setObject(String name, Object value) throws JMSException {
        checkWritable();
        entries.put(Conversions.checkName(name), Conversions.checkItem(value));
    }

    @Override
    public void setBytes(String name, byte[] value, int offset, int length) throws JMSException {
        setObject(name, Arrays.copyOfRange(value, offset, offset + length));
    }

    @Override
    public boolean getBoolean(String name) throws JMSException {
        return Conversions.toBoolean(entries.get(name));
    }

    @Override
    public void setBoolean(String name, boolean value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public byte getByte(String name) throws JMSException {
        return Conversions.toByte(entries.get(name));
    }

    @Override
    public void setByte(String name, byte value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public short getShort(String name) throws JMSException {
        return Conversions.toShort(entries.get(name));
    }

    @Override
    public void setShort(String name, short value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public int getInt(String name) throws JMSException {
        return Conversions.toInt(entries.get(name));
    }

    @Override
    public void setInt(String name, int value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public long getLong(String name) throws JMSException {
        return Conversions.toLong(entries.get(name));
    }

    @Override
    public void setLong(String name, long value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public float getFloat(String name) throws JMSException {
        return Conversions.toFloat(entries.get(name));
    }

    @Override
    public void setFloat(String name, float value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public double getDouble(String name) throws JMSException {
        return Conversions.toDouble(entries.get(name));
    }

    @Override
    public void setDouble(String name, double value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public String getString(String name) throws JMSException {
        return Conversions.toText(entries.get(name));
    }

    @Override
    public void setString(String name, String value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public char getChar(String name) throws JMSException {
        return Conversions.toChar(entries.get(name));
    }

    @Override
    public void setChar(String name, char value) throws JMSException {
        setObject(name, value);
    }

    @Override
    public byte[] getBytes(String name) throws JMSException {
        return Conversions.toBytes(entries.get(name));
    }

    @Override
    public void setBytes(String name, byte[] value) throws JMSException {
        setObject(name, value);
    }
}
