package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Forwards one client at a time to the broker, and can lose what either sends as a failing network does. */
public final class Relay implements AutoCloseable {
    private final Broker broker;
    private volatile ServerSocket listener;
    private volatile Future<?> accepting;
    private volatile Socket client;
    private volatile Socket deafClient;
    private volatile Socket muteClient;
    /** The clients whose end the broker is not told of, and their sockets to the broker. */
    private final Map<Socket, Socket> unnoticed = new ConcurrentHashMap<>();
    private volatile Socket upstreamOfClient;

    public Relay(Broker broker) throws IOException {
        this.broker = broker;
        listen(0);
    }

    public String url() {
        return "tcp://" + listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
    }

    /** Discards all that the broker sends on the present connection. The next connection is not affected. */
    public void loseReplies() {
        deafClient = client;
    }

    /** The same for all that the client sends. */
    public void loseRequests() {
        muteClient = client;
    }

    /** Refuses new connections until {@link #admitClients}. */
    public void refuseClients() throws Exception {
        listener.close();
        // The port is open for as long as a thread is still in accept().
        assertThrows(ExecutionException.class, () -> Await.result(accepting));
    }

    public void admitClients() throws IOException {
        listen(listener.getLocalPort());
    }

    /** Ends the present connection for the client alone. */
    public void cutUnnoticed() throws IOException {
        unnoticed.put(client, upstreamOfClient);
        cut();
    }

    /** Ends the present connection. */
    public void cut() throws IOException {
        client.close();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket upstream : unnoticed.values()) {
            upstream.close();
        }
    }

    private void listen(int port) throws IOException {
        ServerSocket opened = new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
        listener = opened;
        accepting = Await.inBackground(() -> {
            while (true) {
                forward(opened.accept());
            }
        });
    }

    private void forward(Socket accepted) throws IOException {
        try {
            Socket upstream = new Socket(broker.address(), Broker.OPENWIRE_PORT);
            client = accepted;
            upstreamOfClient = upstream;
            Await.inBackground(() -> copy(accepted, upstream));
            Await.inBackground(() -> copy(upstream, accepted));
        } catch (IOException brokerIsDown) {
            accepted.close();
        }
    }

    private Void copy(Socket from, Socket to) throws IOException {
        try {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[8192];
            for (int length; (length = from.getInputStream().read(buffer)) >= 0; ) {
                if (to != deafClient && from != muteClient) {
                    to.getOutputStream().write(buffer, 0, length);
                }
            }
        } finally {
            if (!unnoticed.containsKey(from) && !unnoticed.containsKey(to)) {
                from.close();
                to.close();
            }
        }
        return null;
    }
}
