package trunkline.jms;

import jakarta.jms.IllegalStateException;
import jakarta.jms.IllegalStateRuntimeException;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.InvalidClientIDRuntimeException;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.InvalidSelectorRuntimeException;
import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.JMSSecurityRuntimeException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageFormatRuntimeException;
import jakarta.jms.MessageNotWriteableException;
import jakarta.jms.MessageNotWriteableRuntimeException;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.ResourceAllocationRuntimeException;
import jakarta.jms.TransactionRolledBackException;
import jakarta.jms.TransactionRolledBackRuntimeException;
import java.util.List;
import java.util.Map;

/** Turns the Rust client's errors into JMS's exceptions, and those into the simplified API's unchecked ones. */
final class Failures {
    static final System.Logger LOG = System.getLogger("trunkline.jms");

    private static final Map<Class<?>, Unchecked> UNCHECKED = Map.of(
            IllegalStateException.class, IllegalStateRuntimeException::new,
            InvalidClientIDException.class, InvalidClientIDRuntimeException::new,
            InvalidDestinationException.class, InvalidDestinationRuntimeException::new,
            InvalidSelectorException.class, InvalidSelectorRuntimeException::new,
            JMSSecurityException.class, JMSSecurityRuntimeException::new,
            MessageFormatException.class, MessageFormatRuntimeException::new,
            MessageNotWriteableException.class, MessageNotWriteableRuntimeException::new,
            ResourceAllocationException.class, ResourceAllocationRuntimeException::new,
            TransactionRolledBackException.class, TransactionRolledBackRuntimeException::new);

    private Failures() {}

    interface Action {
        void run() throws JMSException;
    }

    interface Query<T> {
        T get() throws JMSException;
    }

    private interface Unchecked {
        JMSRuntimeException make(String message, String code, Throwable cause);
    }

    /** {@code kind} is the name of the client's `ErrorKind`, and becomes the error code. */
    static JMSException of(String kind, String cause) {
        return switch (kind) {
            case "Closed", "InvalidState" -> new IllegalStateException(cause, kind);
            case "InvalidClientId" -> new InvalidClientIDException(cause, kind);
            case "InvalidDestination" -> new InvalidDestinationException(cause, kind);
            case "InvalidSelector" -> new InvalidSelectorException(cause, kind);
            case "Conversion", "UnreadableMessage" -> new MessageFormatException(cause, kind);
            case "Security" -> new JMSSecurityException(cause, kind);
            case "ResourceLimit" -> new ResourceAllocationException(cause, kind);
            case "RolledBack" -> new TransactionRolledBackException(cause, kind);
            default -> new JMSException(cause, kind);
        };
    }

    static JMSException unsupported(String what) {
        return of("Unsupported", "Trunkline's JMS provider has no " + what);
    }

    static <E extends JMSException> E caused(E failure, Exception cause) {
        failure.setLinkedException(cause);
        failure.initCause(cause);
        return failure;
    }

    /** The thread keeps its flag. */
    static JMSException interrupted() {
        Thread.currentThread().interrupt();
        return caused(new JMSException("the thread was interrupted"), new InterruptedException());
    }

    /** Runs the application's listener, and returns whether that ended well. */
    static boolean callBack(Runnable listener) {
        try {
            listener.run();
            return true;
        } catch (RuntimeException | AssertionError | LinkageError | StackOverflowError failure) {
            LOG.log(System.Logger.Level.WARNING, "a listener has thrown", failure);
            return false;
        }
    }

    /** Closes a part of a connection. If that has been lost, its exception listener has been told already. */
    static void closeUnlessLost(long handle) throws JMSException {
        try {
            Request.close(handle);
        } catch (JMSException failure) {
            if (!isLoss(failure)) {
                throw failure;
            }
        }
    }

    static boolean isLoss(JMSException failure) {
        return "ConnectionLost".equals(failure.getErrorCode());
    }

    /** Runs every step, and then throws the first failure. */
    static void runAll(List<Action> steps) throws JMSException {
        JMSException first = null;
        for (Action step : steps) {
            try {
                step.run();
            } catch (JMSException failure) {
                first = first == null ? failure : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    static void run(Action action) {
        get(() -> {
            action.run();
            return null;
        });
    }

    static <T> T get(Query<T> query) {
        try {
            return query.get();
        } catch (JMSException failure) {
            Unchecked unchecked = UNCHECKED.getOrDefault(failure.getClass(), JMSRuntimeException::new);
            throw unchecked.make(failure.getMessage(), failure.getErrorCode(), failure);
        }
    }
}
