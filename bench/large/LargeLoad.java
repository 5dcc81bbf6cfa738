import java.io.InputStream;
import java.io.OutputStream;
import java.util.Random;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.client.ServerLocator;

/** Streams one persistent message with Artemis's client: {@code send BYTES} or {@code receive}. Prints seconds and a CRC. */
final class LargeLoad {
    private static final String QUEUE = "large";

    public static void main(String[] arguments) throws Exception {
        try (ServerLocator locator = ActiveMQClient.createServerLocator("tcp://127.0.0.1:61616");
                ClientSession session = locator.createSessionFactory().createSession()) {
            CRC32C checksum = new CRC32C();
            long start = System.nanoTime();
            if (arguments[0].equals("send")) {
                session.createQueue(QueueConfiguration.of(QUEUE).setRoutingType(RoutingType.ANYCAST));
                ClientMessage message = session.createMessage(true);
                message.setBodyInputStream(new CheckedInputStream(new Noise(Long.parseLong(arguments[1])), checksum));
                session.createProducer(QUEUE).send(message);
            } else {
                session.start();
                ClientMessage message = session.createConsumer(QUEUE).receive(30_000);
                message.saveToOutputStream(new CheckedOutputStream(OutputStream.nullOutputStream(), checksum));
                message.acknowledge();
            }
            System.out.println((System.nanoTime() - start) / 1e9 + " " + checksum.getValue());
        }
    }

    /** Random bytes that repeat with a period which is no multiple of any chunk's size. */
    private static final class Noise extends InputStream {
        private final byte[] period = new byte[1_000_003];
        private long left;

        Noise(long size) {
            left = size;
            new Random(1).nextBytes(period);
        }

        @Override
        public int read() {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] to, int offset, int length) {
            if (left == 0) {
                return -1;
            }
            int inPeriod = (int) ((left - 1) % period.length) + 1;
            int count = Math.min(length, inPeriod);
            System.arraycopy(period, period.length - inPeriod, to, offset, count);
            left -= count;
            return count;
        }
    }
}
