package trunkline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.activemq.command.ConnectionError;
import org.apache.activemq.command.ConnectionId;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.Response;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trunkline.support.Await;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;
import trunkline.support.RawOpenWire;

/** A bad frame closes its own connection and harms nothing else. */
class BadFrameTest extends BrokerCase {
    private static final int DAMAGED_FRAMES = 60;

    /** Loosely encoded: size, type, and for commands an id of four bytes and a response flag. */
    static Stream<Named<String>> badFrames() {
        return Stream.of(
                Named.of("unknown type", "00000006 ee 00000001 00"),
                Named.of("larger than the frame limit", "0c800000 1c"),
                Named.of("largest size", "7fffffff 1c"),
                Named.of("unknown type of a nested object", "00000008 04 00000001 00 01 ee"),
                Named.of("nested object of the wrong type", "0000000c 04 00000001 00 01 78 01 0001 61"),
                Named.of("string that is not UTF-8", "0000000d 03 00000001 00 01 78 01 0002 ffff"),
                Named.of("byte array past its frame", "00000013 01 4163746976654d51 0000000c 01 7fffffff 00"),
                Named.of("byte array of negative length", "00000012 01 4163746976654d51 0000000c 01 80000000"));
    }

    @ParameterizedTest
    @MethodSource("badFrames")
    void badFrameClosesThatConnectionAlone(String hex) throws Exception {
        Queue queue = queue();
        MessageConsumer bystander = consumer(queue);
        send(queue, "before");

        RawOpenWire client = loggedIn();
        client.write(HexFormat.of().parseHex(hex.replace(" ", "")));
        List<Object> farewell = client.readUntilClosed();
        if (Difference.ERROR_BEFORE_CLOSE.applies()) {
            assertFalse(farewell.isEmpty(), "the broker closed without an error");
            ConnectionError error = assertInstanceOf(ConnectionError.class, farewell.get(farewell.size() - 1));
            assertFalse(error.getException().getMessage().isBlank());
        }

        send(queue, "after");
        expect(bystander, "before", "after");
    }

    @Test
    void handshakeWithTheWrongMagicIsDropped() throws Exception {
        RawOpenWire client = closeAfterTest(new RawOpenWire(broker));
        byte[] magic = "Inactive".getBytes(UTF_8);
        client.write(ByteBuffer.allocate(18).putInt(14).put((byte) 1).put(magic).putInt(12).array());
        assertTrue(client.closesWithin(Await.PATIENCE_MS));
    }

    @Test
    void damagedAndTruncatedFramesLeaveTheBrokerServing() throws Exception {
        Queue queue = queue();
        MessageConsumer bystander = consumer(queue);
        Random random = new Random(1);
        for (int i = 0; i < DAMAGED_FRAMES; i++) {
            try (RawOpenWire client = loggedIn()) {
                byte[] frame = client.encode(login());
                frame[Integer.BYTES + 1 + random.nextInt(frame.length - Integer.BYTES - 1)] ^= (byte) (1 << i % 8);
                client.write(i % 3 == 0 ? Arrays.copyOf(frame, random.nextInt(frame.length)) : frame);
            }
        }
        send(queue, "served");
        expect(bystander, "served");
    }

    private RawOpenWire loggedIn() throws IOException {
        RawOpenWire client = closeAfterTest(new RawOpenWire(broker));
        client.handshake(0);
        client.send(login());
        assertFalse(client.read(Response.class).isException());
        return client;
    }

    private ConnectionInfo login() {
        ConnectionInfo login = new ConnectionInfo(new ConnectionId(uniqueName()));
        login.setClientId(uniqueName());
        login.setResponseRequired(true);
        return login;
    }
}
