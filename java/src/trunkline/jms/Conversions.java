package trunkline.jms;

import jakarta.jms.MessageFormatException;

/** Reads a property, a map's entry or a stream's item as another type, by the tables of JMS 2.0, 3.5.4 and 3.11.3. */
final class Conversions {
    private Conversions() {}

    /** One of the methods below. */
    interface To<T> {
        T convert(Object value) throws MessageFormatException;
    }

    static boolean toBoolean(Object value) throws MessageFormatException {
        return value instanceof Boolean flag ? flag : Boolean.parseBoolean(text(value, "boolean"));
    }

    static byte toByte(Object value) throws MessageFormatException {
        return value instanceof Byte number ? number : Byte.parseByte(text(value, "byte"));
    }

    static short toShort(Object value) throws MessageFormatException {
        boolean fits = value instanceof Byte || value instanceof Short;
        return fits ? ((Number) value).shortValue() : Short.parseShort(text(value, "short"));
    }

    static int toInt(Object value) throws MessageFormatException {
        boolean fits = value instanceof Byte || value instanceof Short || value instanceof Integer;
        return fits ? ((Number) value).intValue() : Integer.parseInt(text(value, "int"));
    }

    static long toLong(Object value) throws MessageFormatException {
        return isWhole(value) ? ((Number) value).longValue() : Long.parseLong(text(value, "long"));
    }

    static float toFloat(Object value) throws MessageFormatException {
        return value instanceof Float number ? number : Float.parseFloat(text(value, "float"));
    }

    static double toDouble(Object value) throws MessageFormatException {
        boolean fits = value instanceof Float || value instanceof Double;
        return fits ? ((Number) value).doubleValue() : Double.parseDouble(text(value, "double"));
    }

    static char toChar(Object value) throws MessageFormatException {
        if (value == null) {
            throw new NullPointerException("null cannot be read as a char");
        } else if (value instanceof Character letter) {
            return letter;
        }
        throw misfit(value, "char");
    }

    static String toText(Object value) throws MessageFormatException {
        if (value instanceof byte[]) {
            throw misfit(value, "String");
        }
        return value == null ? null : value.toString();
    }

    static byte[] toBytes(Object value) throws MessageFormatException {
        if (value == null || value instanceof byte[]) {
            return (byte[]) copy(value);
        }
        throw misfit(value, "byte[]");
    }

    /** An array is the only value that could be changed behind a message's back. */
    static Object copy(Object value) {
        return value instanceof byte[] bytes ? bytes.clone() : value;
    }

    static Object checkProperty(Object value) throws MessageFormatException {
        boolean isNumber = isWhole(value) || value instanceof Float || value instanceof Double;
        if (isNumber || value == null || value instanceof Boolean || value instanceof String) {
            return value;
        }
        throw new MessageFormatException("a message cannot hold a " + value.getClass().getTypeName() + " here");
    }

    /** For a map or a stream, which also hold characters and arrays. */
    static Object checkItem(Object value) throws MessageFormatException {
        return value instanceof Character || value instanceof byte[] ? copy(value) : checkProperty(value);
    }

    static String checkName(String name) {
        if (name == null || name.isEmpty()) {
            throw new IllegalArgumentException("a name must not be null or empty");
        }
        return name;
    }

    private static boolean isWhole(Object value) {
        return value instanceof Byte || value instanceof Short || value instanceof Integer || value instanceof Long;
    }

    /** Null passes, since JMS wants whatever the type's own parser makes of it. */
    private static String text(Object value, String wanted) throws MessageFormatException {
        if (value == null || value instanceof String) {
            return (String) value;
        }
        throw misfit(value, wanted);
    }

    private static MessageFormatException misfit(Object value, String wanted) {
        return new MessageFormatException("a " + value.getClass().getSimpleName() + " cannot be read as " + wanted);
    }
}
