package trunkline.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.jms.JMSException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Map;

/** A call of the native library, whose arguments follow each other in big-endian order. */
final class Request {
    /** It changes with the meaning of any request or reply, since a library can be chosen apart from the jar. */
    private static final int VERSION = 1;

    private ByteBuffer buffer = ByteBuffer.allocate(256);

    /** Their places are the codes in crates/jni/src/operations.rs. */
    enum Operation {
        CONNECT,
        AWAIT_FAILURE,
        TEMPORARY,
        DELETE,
        UNSUBSCRIBE,
        SESSION,
        PRODUCER,
        SEND,
        CONSUMER,
        RECEIVE,
        WAKE,
        ACCEPT,
        BROWSER,
        BROWSE,
        ACKNOWLEDGE,
        RECOVER,
        COMMIT,
        ROLLBACK,
        CLOSE,
        DRAIN,
        DIRECTORY,
        BROKERS
    }

    /** {@code handle} names the native object that is meant, or is 0. */
    Request(Operation operation, long handle) {
        code(VERSION).code(operation.ordinal()).number(handle);
    }

    /** Ends a native object. It does nothing if that has been done, or the handle is 0. */
    static void close(long handle) throws JMSException {
        new Request(Operation.CLOSE, handle).call();
    }

    Reply call() throws JMSException {
        return new Reply(Native.exchange(buffer.array(), buffer.position()));
    }

    Request code(int code) {
        room(1).put((byte) code);
        return this;
    }

    Request flag(boolean flag) {
        return code(flag ? 1 : 0);
    }

    Request number(long number) {
        room(Long.BYTES).putLong(number);
        return this;
    }

    Request bytes(byte[] bytes) {
        number(bytes.length).room(bytes.length).put(bytes);
        return this;
    }

    /** It may be null. */
    Request text(String text) {
        return text == null ? number(-1) : bytes(text.getBytes(UTF_8));
    }

    /** It may be null. */
    Request destination(Address destination) {
        return text(destination == null ? null : destination.toString());
    }

    Request values(Collection<Object> values) {
        number(values.size());
        values.forEach(this::value);
        return this;
    }

    Request entries(Map<String, Object> entries) {
        number(entries.size());
        entries.forEach((name, value) -> text(name).value(value));
        return this;
    }

    /** Each has the letter of its type in a JVM descriptor. */
    @SuppressWarnings("unchecked") // Only {@link Reply} makes maps and lists, of these types.
    private void value(Object value) {
        if (value == null) {
            code('V');
        } else if (value instanceof Boolean flag) {
            code('Z').flag(flag);
        } else if (value instanceof Byte number) {
            code('B').number(number);
        } else if (value instanceof Short number) {
            code('S').number(number);
        } else if (value instanceof Integer number) {
            code('I').number(number);
        } else if (value instanceof Long number) {
            code('J').number(number);
        } else if (value instanceof Float number) {
            code('F').number(Float.floatToRawIntBits(number));
        } else if (value instanceof Double number) {
            code('D').number(Double.doubleToRawLongBits(number));
        } else if (value instanceof Character letter) {
            code('C').number(letter);
        } else if (value instanceof String text) {
            code('L').text(text);
        } else if (value instanceof byte[] bytes) {
            code('[').bytes(bytes);
        } else if (value instanceof Map) {
            code('{').entries((Map<String, Object>) value);
        } else {
            code('(').values((Collection<Object>) value);
        }
    }

    private ByteBuffer room(int size) {
        if (buffer.remaining() < size) {
            int needed = Math.addExact(buffer.position(), size);
            buffer = ByteBuffer.allocate(Math.max(needed, 2 * buffer.capacity())).put(buffer.flip());
        }
        return buffer;
    }
}
