package trunkline.jms;

import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import java.util.Enumeration;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import trunkline.jms.Request.Operation;

final class JmsBrowser implements QueueBrowser {
    private final SessionCore session;
    private final Interest interest;
    private final Set<Pass> passes = ConcurrentHashMap.newKeySet();
    private volatile boolean isClosed;

    JmsBrowser(SessionCore session, Interest interest) throws JMSException {
        this.session = session;
        this.interest = interest;
        // A wrong queue or selector is to be refused now, and each enumeration is to start from the present.
        new Pass().end();
    }

    private void checkOpen() throws IllegalStateException {
        session.checkOpen();
        if (isClosed) {
            throw new IllegalStateException("the browser is closed");
        }
    }

    @Override
    public Queue getQueue() throws JMSException {
        checkOpen();
        return (Queue) interest.destination();
    }

    @Override
    public String getMessageSelector() throws JMSException {
        checkOpen();
        return interest.selector();
    }

    @Override
    public Enumeration<Message> getEnumeration() throws JMSException {
        checkOpen();
        return new Pass();
    }

    @Override
    public void close() throws JMSException {
        isClosed = true;
        for (Pass pass : passes) {
            pass.end();
        }
    }

    /** One look through the queue. */
    private final class Pass implements Enumeration<Message> {
        private final long handle;
        private Message next;

        Pass() throws JMSException {
            handle = interest.open(Operation.BROWSER, session);
            passes.add(this);
        }

        void end() throws JMSException {
            passes.remove(this);
            session.release(handle);
        }

        private void fetch() throws JMSException {
            Reply reply = new Request(Operation.BROWSE, handle).call();
            if (reply.flag()) {
                next = MessageCodec.read(reply, session.connection);
            } else {
                end();
            }
        }

        @Override
        public boolean hasMoreElements() {
            if (next == null && passes.contains(this)) {
                Failures.run(this::fetch);
            }
            return next != null;
        }

        @Override
        public Message nextElement() {
            if (!hasMoreElements()) {
                throw new NoSuchElementException("the browser has shown every message");
            }
            Message message = next;
            next = null;
            return message;
        }
    }
}
