package trunkline.jms;

import jakarta.jms.CompletionListener;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Calls a session's completion listeners, in the order of their sends, on a thread of its own. */
final class Completions {
    private final ExecutorService executor = Executors.newSingleThreadExecutor(this::newThread);
    private volatile Thread thread;
    private volatile Future<?> last;

    private Thread newThread(Runnable work) {
        thread = new Thread(work, "trunkline-jms-completions");
        thread.setDaemon(true);
        return thread;
    }

    void add(long confirmation, Message message, CompletionListener listener) {
        last = executor.submit(() -> {
            try {
                Request.close(confirmation);
                Failures.callBack(() -> listener.onCompletion(message));
            } catch (JMSException refusal) {
                Failures.callBack(() -> listener.onException(message, refusal));
            }
        });
    }

    void checkOutside(String action) throws IllegalStateException {
        if (Thread.currentThread() == thread) {
            throw new IllegalStateException("a CompletionListener cannot " + action);
        }
    }

    /** Waits until every listener so far has returned, which {@code action} has to. */
    void await(String action) throws JMSException {
        checkOutside(action);
        try {
            if (last != null && !last.isDone()) {
                last.get();
            }
        } catch (InterruptedException interruption) {
            throw Failures.interrupted();
        } catch (ExecutionException error) {
            throw Failures.caused(new JMSException("a CompletionListener has failed"), error);
        }
    }

    void close() {
        executor.shutdown();
    }
}
