import java.util.ArrayList;
import java.util.Arrays;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NamingException;

/**
 * Load through a stock JMS client, with the commands and output of bench/load. The first argument is {@code jms} for
 * ActiveMQ's client, {@code core} for Artemis's or {@code amqp} for Qpid JMS, and the others are
 * {@code flow WARM_UP_SECONDS SECONDS PRODUCERS CONSUMERS transient|durable} or {@code rtt WARM_UP_SECONDS SECONDS}.
 */
public final class JmsLoad {
    private record Client(String contextFactory, String url) {}

    private static final Map<String, Client> CLIENTS = Map.of(
            "jms", new Client(
                    "org.apache.activemq.jndi.ActiveMQInitialContextFactory",
                    "tcp://127.0.0.1:61616?wireFormat.tcpNoDelayEnabled=true"),
            "core", new Client("org.apache.activemq.artemis.jndi.ActiveMQInitialContextFactory", "tcp://127.0.0.1:61616"),
            "amqp", new Client("org.apache.qpid.jms.jndi.JmsInitialContextFactory", "amqp://127.0.0.1:5672"));
    private static final byte[] BODY = new byte[128];
    /** Producers pause this far ahead of the consumers, so that a flow is measured and not a backlog. */
    private static final int MESSAGES_IN_FLIGHT_MAX = 4000;
    /** A message that takes longer than this counts as lost. */
    private static final long PATIENCE_MS = 15_000;

    private final ConnectionFactory factory;
    private final List<Connection> connections = new ArrayList<>();
    private final String destinationName = "bench." + System.nanoTime();
    private final long durationNanos;
    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong delivered = new AtomicLong();

    private JmsLoad(Client client, String seconds) throws NamingException {
        Hashtable<String, String> settings = new Hashtable<>();
        settings.put(Context.INITIAL_CONTEXT_FACTORY, client.contextFactory());
        settings.put(Context.PROVIDER_URL, client.url());
        factory = (ConnectionFactory) new InitialContext(settings).lookup("ConnectionFactory");
        durationNanos = (long) (Double.parseDouble(seconds) * 1e9);
    }

    public static void main(String[] arguments) {
        try {
            Client client = Objects.requireNonNull(CLIENTS.get(arguments[0]), "unknown protocol: " + arguments[0]);
            String[] command = Arrays.copyOfRange(arguments, 1, arguments.length);
            new JmsLoad(client, command[1]).run(command);
            System.out.println("measuring");
            System.out.println(new JmsLoad(client, command[2]).run(command));
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1); // The client's threads would keep the JVM alive.
        }
    }

    private String run(String[] arguments) throws Exception {
        String figures = switch (arguments[0]) {
            case "flow" -> flow(
                    Integer.parseInt(arguments[3]), Integer.parseInt(arguments[4]), arguments[5].equals("durable"));
            case "rtt" -> roundTrips();
            default -> throw new IllegalArgumentException("unknown command: " + arguments[0]);
        };
        for (Connection connection : connections) {
            connection.close();
        }
        return figures;
    }

    private String flow(int producers, int consumers, boolean durable) throws Exception {
        boolean topic = consumers > 1;
        for (int i = 0; i < consumers; i++) {
            consumer(topic).setMessageListener(message -> delivered.incrementAndGet());
        }
        List<Callable<Void>> jobs = new ArrayList<>();
        for (int i = 0; i < producers; i++) {
            Sender sender = sender(topic, durable);
            jobs.add(() -> produce(sender, consumers));
        }

        long start = System.nanoTime();
        ExecutorService threads = Executors.newFixedThreadPool(producers);
        for (Future<Void> job : threads.invokeAll(jobs)) {
            job.get();
        }
        threads.shutdown();

        long expected = sent.get() * consumers;
        long deadline = System.currentTimeMillis() + PATIENCE_MS;
        while (delivered.get() < expected && System.currentTimeMillis() < deadline) {
            Thread.sleep(1);
        }
        if (delivered.get() != expected) {
            throw new IllegalStateException(delivered + " deliveries where " + expected + " were due");
        }
        return totals(expected, start);
    }

    private Void produce(Sender sender, int consumers) throws JMSException, InterruptedException {
        long start = System.nanoTime();
        while (System.nanoTime() - start < durationNanos) {
            if (sent.get() - delivered.get() / consumers > MESSAGES_IN_FLIGHT_MAX) {
                Thread.sleep(1);
            } else {
                sender.send();
                sent.incrementAndGet();
            }
        }
        return null;
    }

    private String roundTrips() throws JMSException {
        MessageConsumer consumer = consumer(false);
        Sender sender = sender(false, false);
        LongStream.Builder samples = LongStream.builder();
        long start = System.nanoTime();
        for (long sentAt = start; sentAt - start < durationNanos; sentAt = System.nanoTime()) {
            sender.send();
            if (consumer.receive(PATIENCE_MS) == null) {
                throw new IllegalStateException("a message was lost");
            }
            samples.add(System.nanoTime() - sentAt);
        }
        long[] nanos = samples.build().toArray();
        String totals = totals(nanos.length, start);
        Arrays.sort(nanos);
        return totals + " p50_us=" + nanos[nanos.length / 2] / 1e3 + " p99_us=" + nanos[nanos.length * 99 / 100] / 1e3;
    }

    private static String totals(long messages, long startNanos) {
        return "messages=" + messages + " seconds=" + (System.nanoTime() - startNanos) / 1e9;
    }

    private record Sender(Session session, MessageProducer producer) {
        void send() throws JMSException {
            BytesMessage message = session.createBytesMessage();
            message.writeBytes(BODY);
            producer.send(message);
        }
    }

    private Sender sender(boolean topic, boolean durable) throws JMSException {
        Session session = connect();
        MessageProducer producer = session.createProducer(destination(session, topic));
        producer.setDeliveryMode(durable ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        return new Sender(session, producer);
    }

    private MessageConsumer consumer(boolean topic) throws JMSException {
        Session session = connect();
        return session.createConsumer(destination(session, topic));
    }

    private Destination destination(Session session, boolean topic) throws JMSException {
        return topic ? session.createTopic(destinationName) : session.createQueue(destinationName);
    }

    private Session connect() throws JMSException {
        Connection connection = factory.createConnection();
        connections.add(connection);
        connection.start();
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }
}
