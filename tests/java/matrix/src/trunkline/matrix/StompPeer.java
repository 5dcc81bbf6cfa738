package trunkline.matrix;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import trunkline.support.RawStomp;

/** STOMP 1.2, where a body with a length is bytes and one without is text. */
final class StompPeer implements Peer {
    private final RawStomp stomp;
    private String replyTo;
    private Map<String, String> received;

    StompPeer(RawStomp stomp) {
        this.stomp = stomp;
    }

    @Override
    public void subscribe(Kind kind, String name, String selector) throws IOException {
        List<String> headers = new ArrayList<>(List.of("id:1", "destination:" + spell(kind, name), "receipt:1"));
        addIfSet(headers, "selector", selector);
        stomp.write("SUBSCRIBE", new byte[0], headers.toArray(String[]::new));
        stomp.read("RECEIPT");
    }

    @Override
    public void expectReplies(Kind kind, String name) throws IOException {
        subscribe(kind, name, null);
        replyTo = spell(kind, name);
    }

    @Override
    public void publish(String topic, Sample sample) throws IOException {
        send(spell(Kind.TOPIC, topic), sample);
    }

    @Override
    public Sample receive() throws IOException {
        RawStomp.Frame frame = stomp.read("MESSAGE");
        received = frame.headers();
        Object body = received.containsKey("content-length") ? frame.body() : frame.text();
        boolean persistent = "true".equals(received.get("persistent"));
        return new Sample(body, persistent, received.get("correlation-id"), received.get("type"), received);
    }

    @Override
    public void reply(String text) throws IOException {
        send(received.get("reply-to"), new Sample(text, true, received.get("correlation-id"), null, Map.of()));
    }

    private void send(String destination, Sample sample) throws IOException {
        List<String> headers = new ArrayList<>(List.of("destination:" + destination, "receipt:1"));
        byte[] body = sample.body() instanceof byte[] bytes ? bytes : ((String) sample.body()).getBytes(UTF_8);
        addIfSet(headers, "content-length", body == sample.body() ? body.length : null);
        addIfSet(headers, "persistent", sample.persistent());
        addIfSet(headers, "correlation-id", sample.correlationId());
        addIfSet(headers, "type", sample.type());
        addIfSet(headers, "reply-to", replyTo);
        sample.properties().forEach((name, value) -> addIfSet(headers, name, value));
        stomp.write("SEND", body, headers.toArray(String[]::new));
        stomp.read("RECEIPT");
    }

    private static void addIfSet(List<String> headers, String name, Object value) {
        if (value != null) {
            headers.add(name + ":" + value);
        }
    }

    private static String spell(Kind kind, String name) {
        return switch (kind) {
            case QUEUE -> "/queue/";
            case TOPIC -> "/topic/";
            case TEMPORARY_QUEUE -> "/temp-queue/";
            case TEMPORARY_TOPIC -> "/temp-topic/";
        } + name;
    }
}
