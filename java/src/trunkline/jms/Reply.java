package trunkline.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.jms.JMSException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What the native library answers, in the encoding of a {@link Request}. */
final class Reply {
    private final ByteBuffer buffer;

    /** Throws the failure that the reply tells of, if any. */
    Reply(byte[] bytes) throws JMSException {
        buffer = ByteBuffer.wrap(bytes);
        if (!flag()) {
            throw failure();
        }
    }

    JMSException failure() {
        return Failures.of(text(), text());
    }

    int code() {
        return buffer.get();
    }

    boolean flag() {
        return code() != 0;
    }

    long number() {
        return buffer.getLong();
    }

    byte[] bytes() {
        byte[] bytes = new byte[(int) number()];
        buffer.get(bytes);
        return bytes;
    }

    String text() {
        int length = (int) number();
        if (length < 0) {
            return null;
        }
        buffer.position(buffer.position() + length);
        return new String(buffer.array(), buffer.position() - length, length, UTF_8);
    }

    List<String> texts() {
        return Stream.generate(this::text).limit(number()).toList();
    }

    List<Object> values() {
        List<Object> values = new ArrayList<>();
        for (long count = number(); count > 0; count--) {
            values.add(value());
        }
        return values;
    }

    Map<String, Object> entries() {
        Map<String, Object> entries = new LinkedHashMap<>();
        for (long count = number(); count > 0; count--) {
            entries.put(text(), value());
        }
        return entries;
    }

    private Object value() {
        int code = code();
        return switch (code) {
            case 'V' -> null;
            case 'Z' -> flag();
            case 'B' -> (byte) number();
            case 'S' -> (short) number();
            case 'I' -> (int) number();
            case 'J' -> number();
            case 'F' -> Float.intBitsToFloat((int) number());
            case 'D' -> Double.longBitsToDouble(number());
            case 'C' -> (char) number();
            case 'L' -> text();
            case '[' -> bytes();
            case '{' -> entries();
            case '(' -> values();
            default -> throw new IllegalStateException("the native library sent a value of type " + code);
        };
    }
}
