package trunkline.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Forwards one client at a time to the broker, and can lose the broker's replies as a failing network does. */
public final class Relay implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    private volatile Socket client;
    private volatile Socket deafClient;

    public Relay(Broker broker) throws IOException {
        Await.inBackground(() -> {
            while (true) {
                forward(listener.accept(), broker);
            }
        });
    }

    public String url() {
        return "tcp://" + listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
    }

    /** Discards all that the broker sends on the present connection. The next connection is not affected. */
    public void loseReplies() {
        deafClient = client;
    }

    /** Ends the present connection. */
    public void cut() throws IOException {
        client.close();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void forward(Socket accepted, Broker broker) throws IOException {
        try {
            Socket upstream = new Socket(broker.address(), Broker.OPENWIRE_PORT);
            client = accepted;
            Await.inBackground(() -> copy(accepted, upstream));
            Await.inBackground(() -> copy(upstream, accepted));
        } catch (IOException brokerIsDown) {
            accepted.close();
        }
    }

    private Void copy(Socket from, Socket to) throws IOException {
        try (from; to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[8192];
            for (int length; (length = from.getInputStream().read(buffer)) >= 0; ) {
                if (to != deafClient) {
                    to.getOutputStream().write(buffer, 0, length);
                }
            }
        }
        return null;
    }
}
