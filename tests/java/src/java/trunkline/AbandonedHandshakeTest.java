package trunkline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import trunkline.support.Await;
import trunkline.support.BrokerCase;
import trunkline.support.RawOpenWire;

/** In a class of its own, which sorts early, so that its long wait overlaps the other tests. */
class AbandonedHandshakeTest extends BrokerCase {
    private static final int DROPPED_WITHIN_MS = 50_000;

    @Test
    void connectionThatNeverFinishesItsHandshakeIsDropped() throws Exception {
        RawOpenWire mute = closeAfterTest(new RawOpenWire(broker));
        RawOpenWire halfway = closeAfterTest(new RawOpenWire(broker));
        halfway.write(ByteBuffer.allocate(11).putInt(200).put((byte) 1).put("Active".getBytes(UTF_8)).array());
        assertTrue(mute.closesWithin(DROPPED_WITHIN_MS), "a connection that sent nothing");
        assertTrue(halfway.closesWithin(Await.PATIENCE_MS), "a connection that sent half a frame");
    }
}
