import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.BrokerInfo;

/**
 * The clients of the fault test, tests/python/faults. Producers fill the queue `in`, and movers pass its messages to
 * `out` in transactions. Each operation is printed as: client, outcome, start, end, who confirmed it, and its messages.
 */
final class FaultLoad {
    private static final int MOVES_PER_TRANSACTION = 3;
    private static final long PAUSE_BETWEEN_SENDS_MS = 10;
    private static final long WAIT_FOR_MORE_MS = 20;
    private static final String UNKNOWN = "-";

    private final String name;
    private final ActiveMQConnection connection;

    private FaultLoad(String name, String uri) throws JMSException {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(uri);
        factory.getRedeliveryPolicy().setMaximumRedeliveries(-1);
        factory.getRedeliveryPolicy().setInitialRedeliveryDelay(0);
        factory.getRedeliveryPolicy().setRedeliveryDelay(0);
        factory.getPrefetchPolicy().setQueuePrefetch(10);
        this.name = name;
        connection = (ActiveMQConnection) factory.createConnection();
        connection.start();
    }

    /** Takes NAME=URI for each client, of which those named mover... move. It runs until its input ends. */
    public static void main(String[] arguments) throws IOException {
        for (String argument : arguments) {
            String[] client = argument.split("=", 2);
            new Thread(() -> runForEver(client[0], client[1])).start();
        }
        System.in.readAllBytes();
        synchronized (System.out) {
            Runtime.getRuntime().halt(0);
        }
    }

    private static void runForEver(String name, String uri) {
        try {
            FaultLoad client = new FaultLoad(name, uri);
            if (name.startsWith("mover")) {
                client.move();
            } else {
                client.produce();
            }
        } catch (JMSException | InterruptedException | RuntimeException failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private void produce() throws JMSException, InterruptedException {
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        MessageProducer producer = session.createProducer(session.createQueue("in"));
        for (int number = 1; ; number++) {
            String id = name + "-" + number;
            record("sent", List.of(id), () -> producer.send(session.createTextMessage(id)));
            Thread.sleep(PAUSE_BETWEEN_SENDS_MS);
        }
    }

    private void move() throws JMSException {
        Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
        MessageConsumer consumer = session.createConsumer(session.createQueue("in"));
        MessageProducer producer = session.createProducer(session.createQueue("out"));
        while (true) {
            List<String> ids = new ArrayList<>();
            try {
                for (Message message = consumer.receive(); message != null; ) {
                    ids.add(((TextMessage) message).getText());
                    producer.send(session.createTextMessage(ids.get(ids.size() - 1)));
                    message = ids.size() < MOVES_PER_TRANSACTION ? consumer.receive(WAIT_FOR_MORE_MS) : null;
                }
            } catch (JMSException failure) {
                System.err.println(name + ": " + failure);
                session.rollback();
                continue;
            }
            record("moved", ids, session::commit);
        }
    }

    private interface Operation {
        void run() throws JMSException;
    }

    /** One that throws may have taken effect all the same. */
    private void record(String outcome, List<String> ids, Operation operation) {
        String broker = broker();
        long start = System.nanoTime();
        try {
            operation.run();
        } catch (JMSException failure) {
            System.err.println(name + ": " + failure);
            outcome = "failed";
        }
        long end = System.nanoTime();
        String confirmer = broker.equals(broker()) ? broker : UNKNOWN;
        String line = String.join(" ", name, outcome, "" + start, "" + end, confirmer, String.join(",", ids));
        synchronized (System.out) {
            System.out.println(line);
        }
    }

    /** A node has a new id each time that it becomes active. */
    private String broker() {
        BrokerInfo info = connection.getBrokerInfo();
        return info == null ? UNKNOWN : info.getBrokerId().getValue();
    }
}
