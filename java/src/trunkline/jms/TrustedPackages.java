package trunkline.jms;

import jakarta.jms.MessageFormatException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/** The packages whose classes a received ObjectMessage may hold. Any other could run its sender's code. */
record TrustedPackages(List<String> names) {
    static final TrustedPackages ALL = new TrustedPackages(List.of("*"));

    private static final String PROPERTY = "trunkline.jms.SERIALIZABLE_PACKAGES";
    private static final String ACTIVEMQ_PROPERTY = "org.apache.activemq.SERIALIZABLE_PACKAGES";
    private static final int DEPTH_MAX = 200;
    /** An array takes a byte or more for each element, but collections size theirs with room to spare. */
    private static final int ELEMENTS_PER_BYTE_MAX = 8;

    static List<String> defaults() {
        String names = System.getProperty(PROPERTY, System.getProperty(ACTIVEMQ_PROPERTY, "java.lang"));
        return Arrays.stream(names.split(",")).map(String::trim).toList();
    }

    Serializable deserialize(byte[] bytes) throws MessageFormatException {
        try (ObjectInputStream input = new Input(bytes)) {
            return (Serializable) input.readObject();
        } catch (IOException | ClassNotFoundException | ClassCastException failure) {
            throw Failures.caused(new MessageFormatException("the object cannot be read: " + failure), failure);
        }
    }

    /** The name is judged before its class is loaded. That of an array is as in {@link Class#getName}. */
    private void check(String className) throws InvalidClassException {
        String element = className.replaceFirst("^\\[+L(.*);$", "$1");
        boolean isPrimitiveArray = element.matches("\\[+[ZBCSIJFD]");
        if (!isPrimitiveArray && names.stream().noneMatch(name -> name.equals("*") || element.startsWith(name + "."))) {
            throw new InvalidClassException(
                    element, "its package is not trusted; add it with setTrustedPackages or -D" + PROPERTY);
        }
    }

    private final class Input extends ObjectInputStream {
        Input(byte[] bytes) throws IOException {
            super(new ByteArrayInputStream(bytes));
            long elementsMax = (long) bytes.length * ELEMENTS_PER_BYTE_MAX;
            ObjectInputFilter bounds = step -> step.depth() > DEPTH_MAX || step.arrayLength() > elementsMax
                    ? ObjectInputFilter.Status.REJECTED
                    : ObjectInputFilter.Status.UNDECIDED;
            // The JVM's own filter still applies.
            setObjectInputFilter(ObjectInputFilter.merge(bounds, getObjectInputFilter()));
        }

        @Override
        protected Class<?> resolveClass(ObjectStreamClass description) throws IOException, ClassNotFoundException {
            check(description.getName());
            try {
                return Class.forName(description.getName(), false, Thread.currentThread().getContextClassLoader());
            } catch (ClassNotFoundException unknownToApplication) {
                return super.resolveClass(description);
            }
        }

        @Override
        protected Class<?> resolveProxyClass(String[] interfaces) throws IOException, ClassNotFoundException {
            for (String name : interfaces) {
                check(name);
            }
            return super.resolveProxyClass(interfaces);
        }
    }
}
