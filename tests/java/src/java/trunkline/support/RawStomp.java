package trunkline.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;

/** Just enough of a STOMP 1.2 client to exchange messages with JMS. Headers stay escaped as on the wire. */
public final class RawStomp implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream input;

    /** A frame from the broker. */
    public record Frame(Map<String, String> headers, byte[] body) {
        public String text() {
            return new String(body, UTF_8);
        }
    }

    public RawStomp(Broker broker) throws IOException {
        socket = new Socket(broker.address(), Broker.STOMP_PORT);
        socket.setSoTimeout(Await.PATIENCE_MS);
        input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        write("CONNECT", new byte[0], "accept-version:1.2", "host:localhost");
        read("CONNECTED");
    }

    /** Sends a frame. Each header is written as {@code name:value}. */
    public void write(String command, byte[] body, String... headers) throws IOException {
        ByteArrayOutputStream frame = new ByteArrayOutputStream();
        frame.write((command + "\n" + String.join("\n", headers) + "\n\n").getBytes(UTF_8));
        frame.write(body);
        frame.write(0);
        frame.writeTo(socket.getOutputStream());
    }

    public void send(String text, String... headers) throws IOException {
        write("SEND", text.getBytes(UTF_8), headers);
    }

    /** Subscribes to a destination that is still empty, and waits for the receipt. */
    public void subscribe(String destination) throws IOException {
        write("SUBSCRIBE", new byte[0], "id:" + destination, "destination:" + destination, "receipt:subscribed");
        read("RECEIPT");
    }

    /** Reads the next frame, which must have this command. */
    public Frame read(String expectedCommand) throws IOException {
        String command = line();
        while (command.isEmpty()) {
            command = line();
        }
        Map<String, String> headers = new HashMap<>();
        for (String line = line(); !line.isEmpty(); line = line()) {
            String[] header = line.split(":", 2);
            headers.putIfAbsent(header[0], header[1]);
        }
        assertEquals(expectedCommand, command, headers::toString);
        if (!headers.containsKey("content-length")) {
            return new Frame(headers, readUpTo(0));
        }
        byte[] body = input.readNBytes(Integer.parseInt(headers.get("content-length")));
        assertEquals(0, input.readByte(), "the byte after the body");
        return new Frame(headers, body);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private String line() throws IOException {
        return new String(readUpTo('\n'), UTF_8);
    }

    private byte[] readUpTo(int terminator) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int next; (next = input.readUnsignedByte()) != terminator; ) {
            bytes.write(next);
        }
        return bytes.toByteArray();
    }
}
