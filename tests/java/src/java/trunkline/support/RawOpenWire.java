package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.activemq.command.Command;
import org.apache.activemq.command.WireFormatInfo;
import org.apache.activemq.openwire.OpenWireFormat;
import org.apache.activemq.openwire.OpenWireFormatFactory;
import org.apache.activemq.util.ByteSequence;

/** A bare OpenWire socket, loosely encoded and without the cache, for what the stock client would never send. */
public final class RawOpenWire implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream input;
    private OpenWireFormat format;

    public RawOpenWire(Broker broker) throws IOException {
        socket = new Socket(broker.address(), Broker.OPENWIRE_PORT);
        socket.setSoTimeout(Await.PATIENCE_MS);
        input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }

    /** Exchanges WireFormatInfo. An inactivity period of 0 turns keep-alives off. */
    public void handshake(int inactivityMs) throws IOException {
        OpenWireFormatFactory factory = new OpenWireFormatFactory();
        factory.setTightEncodingEnabled(false);
        factory.setCacheEnabled(false);
        factory.setMaxInactivityDuration(inactivityMs);
        factory.setMaxInactivityDurationInitalDelay(inactivityMs);
        format = (OpenWireFormat) factory.createWireFormat();
        send(format.getPreferedWireFormatInfo());
        format.renegotiateWireFormat(assertInstanceOf(WireFormatInfo.class, read()));
    }

    /** The command's frame, with its size prefix. */
    public byte[] encode(Command command) throws IOException {
        ByteSequence frame = format.marshal(command);
        return Arrays.copyOfRange(frame.getData(), frame.getOffset(), frame.getOffset() + frame.getLength());
    }

    public void send(Command command) throws IOException {
        write(encode(command));
    }

    public void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    public Object read() throws IOException {
        return format.unmarshal(input);
    }

    /** Skips to the next command of a type. */
    public <T> T read(Class<T> type) throws IOException {
        while (true) {
            Object command = read();
            if (type.isInstance(command)) {
                return type.cast(command);
            }
        }
    }

    /** All that the broker sends before it closes the connection. Times out if it does not close. */
    public List<Object> readUntilClosed() throws IOException {
        List<Object> commands = new ArrayList<>();
        try {
            while (true) {
                commands.add(read());
            }
        } catch (EOFException | SocketException closed) {
            return commands;
        }
    }

    /** Whether the broker closes the connection before it has been silent this long. Needs no handshake. */
    public boolean closesWithin(int silenceMs) throws IOException {
        socket.setSoTimeout(silenceMs);
        try {
            input.readAllBytes();
            return true;
        } catch (SocketException reset) {
            return true;
        } catch (SocketTimeoutException stillOpen) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
