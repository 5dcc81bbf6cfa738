package trunkline.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A Cyclone DDS participant in a process of its own. tests/python/support/dds.py describes its commands. */
public final class CyclonePeer implements AutoCloseable {
    private final Process process;
    private final PrintStream input;
    private final List<String> lines = new CopyOnWriteArrayList<>();
    private int endpoints;

    public CyclonePeer(int domain) throws IOException {
        Path repository = Path.of(System.getProperty("repository"));
        String python = repository.resolve("target/venv/bin/python").toString();
        String program = repository.resolve("tests/python/dds/peers/cyclone.py").toString();
        ProcessBuilder builder = new ProcessBuilder(python, program, String.valueOf(domain), "30000");
        process = builder.redirectErrorStream(true).start();
        input = new PrintStream(process.getOutputStream(), true, UTF_8);
        BufferedReader output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8));
        Await.inBackground(() -> output.lines().map(lines::add).reduce(true, Boolean::logicalAnd));
    }

    /** Makes a {@code writer} or a {@code reader}, and returns its number. */
    public int create(String role, String topic, String type) {
        String command = "{\"do\":\"%s\",\"id\":%d,\"topic\":\"%s\",\"type\":\"%s\",\"qos\":{}}%n";
        input.printf(command, role, ++endpoints, topic, type);
        return endpoints;
    }

    /** Writes values once the writer matches a reader. */
    public void write(int writer, String... values) {
        writeTo(1, writer, values);
    }

    /** Writes values once the writer matches so many readers, the peer's own among them. */
    public void writeTo(int readers, int writer, String... values) {
        String command = "{\"do\":\"write\",\"id\":%d,\"readers\":%d,\"values\":[%s]}%n";
        input.printf(command, writer, readers, String.join(",", values));
    }

    /** Waits for a line of its output that holds this text. */
    public void expect(String text) throws Exception {
        Await.until("the peer prints " + text, () -> hasPrinted(text));
    }

    public boolean hasPrinted(String text) {
        return lines.stream().anyMatch(line -> line.contains(text));
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
