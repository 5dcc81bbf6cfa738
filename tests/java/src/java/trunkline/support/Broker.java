package trunkline.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The broker under test: a child process with a loopback address and a temporary directory of its own. */
public final class Broker implements AutoCloseable {
    public static final int OPENWIRE_PORT = 61616;
    public static final int STOMP_PORT = 61613;

    private static final Path REPOSITORY = Path.of(System.getProperty("repository")).normalize();
    private static final AtomicInteger LAST_HOST = new AtomicInteger();
    private static final int LOG_TAIL_CHARS = 2000;
    private static Broker shared;

    private final String address = System.getProperty("broker.subnet") + "." + LAST_HOST.incrementAndGet();
    private final Path log = Path.of(System.getProperty("broker.logs"), address + ".log");
    private final Path directory;
    private final List<String> command = new ArrayList<>();
    private volatile Process process;
    private int logCharsChecked;
    private String connectors = "";

    private Broker(String toml, String... flags) throws IOException {
        this(null, toml, flags);
    }

    private Broker(Broker sharing, String toml, String[] flags) throws IOException {
        directory = Files.createTempDirectory("trunkline-java-");
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
        Files.createDirectories(log.getParent());
        Files.writeString(log, "");
        String data = (sharing == null ? this : sharing).directory.resolve("data").toString();
        if (isArtemis()) {
            command.addAll(List.of(REPOSITORY.resolve("scripts/peers/artemis").toString(), data, address));
            return;
        } else if (isActiveMq()) {
            command.addAll(List.of(REPOSITORY.resolve("scripts/peers/activemq").toString(), data, "--bind", address));
            return;
        }
        String binary = System.getenv().getOrDefault("TRUNKLINE_BIN", "target/debug/trunkline");
        command.addAll(List.of(REPOSITORY.resolve(binary).toString(), "serve", "--data", data, "--bind", address));
        command.addAll(List.of(flags));
        if (!toml.isEmpty()) {
            Path config = Files.writeString(directory.resolve("trunkline.toml"), toml);
            command.addAll(List.of("--config", config.toString()));
        }
    }

    /** The one broker of all tests that neither stop nor configure it. */
    public static synchronized Broker shared() throws Exception {
        if (shared == null) {
            shared = new Broker("");
        }
        shared.start();
        return shared;
    }

    /** Starts a broker that the caller alone uses, and closes. */
    public static Broker dedicated() throws Exception {
        return configured("");
    }

    /** Like {@link #dedicated}, with a configuration file and flags for Trunkline. ActiveMQ is given neither. */
    public static Broker configured(String toml, String... flags) throws Exception {
        Broker broker = new Broker(toml, flags);
        broker.start();
        return broker;
    }

    /** Like {@link #dedicated}, with the policies of policies.toml, or ActiveMQ's equivalent of them. */
    public static Broker withPolicies() throws Exception {
        Broker broker = new Broker(Files.readString(REPOSITORY.resolve("tests/java/src/resources/policies.toml")));
        if (isActiveMq()) {
            broker.command.add("--policies");
        }
        broker.start();
        return broker;
    }

    /** Like {@link #dedicated}, with further connectors as ActiveMQ writes them, with HOST for the address. */
    public static Broker withConnectors(String... uris) throws Exception {
        String all = String.join("', '", uris).replace("HOST", "");
        Broker broker = new Broker("listeners = ['tcp://:61616', 'stomp://:61613', '" + all + "']");
        broker.connectors = String.join(" ", uris);
        broker.start();
        return broker;
    }

    /** Starts a standby on this broker's directory, and returns once this one has heard of it. */
    public Broker standby() throws Exception {
        Broker standby = new Broker(this, "", new String[0]);
        standby.process = new ProcessBuilder(standby.command).redirectErrorStream(true).redirectOutput(standby.log.toFile()).start();
        Await.until("the standby is known", () -> output().contains("has made itself known"));
        return standby;
    }

    static boolean isActiveMq() {
        String name = System.getenv().getOrDefault("BROKER", "trunkline");
        return switch (name) {
            case "activemq" -> true;
            case "trunkline", "artemis" -> false;
            default -> throw new IllegalArgumentException("BROKER must be trunkline, activemq or artemis, not " + name);
        };
    }

    public static boolean isArtemis() {
        return "artemis".equals(System.getenv("BROKER"));
    }

    public String address() {
        return address;
    }

    public String url() {
        return "tcp://" + address + ":" + OPENWIRE_PORT;
    }

    /** Starts the process on the same data unless it is running, and returns once it accepts connections. */
    public synchronized void start() throws Exception {
        if (process != null && process.isAlive()) {
            return;
        }
        assertFalse(accepts(OPENWIRE_PORT), "another process listens on " + url());
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
        builder.environment().putIfAbsent("ACTIVEMQ_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g");
        builder.environment().put("ACTIVEMQ_CONNECTORS", connectors);
        process = builder.start();
        Await.until("the broker listens", () -> {
            assertAlive();
            return accepts(OPENWIRE_PORT) && (isArtemis() || accepts(STOMP_PORT));
        });
    }

    /** Sends SIGKILL and waits for the process to end. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** Sends SIGTERM and requires a clean stop. */
    public void terminate() throws InterruptedException {
        process.destroy();
        assertTrue(process.waitFor(Await.PATIENCE_MS, TimeUnit.MILLISECONDS), "the broker ignored SIGTERM");
        int expected = isArtemis() ? 143 : Difference.EXIT_STATUS_AFTER_SIGTERM.choose(0, 143);
        assertEquals(expected, process.exitValue(), this::logTail);
    }

    public void restart(Stop how) throws Exception {
        if (how == Stop.SIGKILL) {
            kill();
        } else {
            terminate();
        }
        start();
    }

    /** Fails if the broker has died, or has panicked since the last call. */
    public synchronized void assertHealthy() {
        assertAlive();
        String output = output();
        int panic = output.indexOf("panicked at", logCharsChecked);
        logCharsChecked = output.length();
        assertTrue(panic < 0, () -> output.substring(panic, Math.min(output.length(), panic + LOG_TAIL_CHARS)));
    }

    /** Ends the process and removes its data. The log stays. */
    @Override
    public synchronized void close() {
        if (process != null) {
            kill();
        }
        try {
            Directories.delete(directory);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private void assertAlive() {
        assertTrue(process.isAlive(), () -> "the broker exited with " + process.exitValue() + "; " + logTail());
    }

    private boolean accepts(int port) {
        try {
            new Socket(address, port).close();
            return true;
        } catch (IOException refused) {
            return false;
        }
    }

    private String logTail() {
        String output = output();
        return log + " ends:\n" + output.substring(Math.max(0, output.length() - LOG_TAIL_CHARS));
    }

    private String output() {
        try {
            return new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** The two ways to stop a broker. */
    public enum Stop {
        SIGKILL,
        SIGTERM
    }
}
