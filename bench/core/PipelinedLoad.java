import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.QueueConfiguration;
import org.apache.activemq.artemis.api.core.RoutingType;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.api.core.client.SendAcknowledgementHandler;
import org.apache.activemq.artemis.api.core.client.ServerLocator;

/**
 * Persistent messages from Artemis's own client, each confirmed, with many on their way. It takes
 * {@code WARM_UP_SECONDS SECONDS}, and prints what bench/load does.
 */
final class PipelinedLoad implements SendAcknowledgementHandler {
    /** Without a confirmation window the client takes a message for confirmed as soon as it has left. */
    private static final String URL = "tcp://127.0.0.1:61616?confirmationWindowSize=1048576&producerWindowSize=-1";
    private static final int UNCONFIRMED_MAX = 1000;
    private static final byte[] BODY = new byte[128];

    private final Semaphore room = new Semaphore(UNCONFIRMED_MAX);

    public static void main(String[] arguments) throws Exception {
        try (ServerLocator locator = ActiveMQClient.createServerLocator(URL);
                ClientSession session = locator.createSessionFactory().createSession()) {
            new PipelinedLoad().run(session, arguments[0]);
            System.out.println("measuring");
            System.out.println(new PipelinedLoad().run(session, arguments[1]));
        }
    }

    private String run(ClientSession session, String seconds) throws Exception {
        String queue = "bench." + System.nanoTime();
        session.createQueue(QueueConfiguration.of(queue).setRoutingType(RoutingType.ANYCAST));
        ClientProducer producer = session.createProducer(queue);
        long start = System.nanoTime();
        long end = start + (long) (Double.parseDouble(seconds) * 1e9);
        long sent = 0;
        for (; System.nanoTime() < end; sent++) {
            await(1);
            ClientMessage message = session.createMessage(true);
            message.getBodyBuffer().writeBytes(BODY);
            producer.send(message, this);
        }
        await(UNCONFIRMED_MAX);
        return "messages=" + sent + " seconds=" + (System.nanoTime() - start) / 1e9;
    }

    private void await(int confirmations) throws InterruptedException {
        if (!room.tryAcquire(confirmations, 30, TimeUnit.SECONDS)) {
            throw new IllegalStateException("a message was not confirmed");
        }
    }

    @Override
    public void sendAcknowledged(Message message) {
        room.release();
    }

    @Override
    public void sendFailed(Message message, Exception failure) {
        failure.printStackTrace();
        System.exit(1);
    }
}
