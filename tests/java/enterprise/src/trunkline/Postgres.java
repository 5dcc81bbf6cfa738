package trunkline;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.postgresql.xa.PGXADataSource;
import trunkline.support.Directories;

/** A server from Debian's postgresql package, with a cluster of its own that allows prepared transactions. */
final class Postgres implements AutoCloseable {
    private static final Path VERSIONS = Path.of("/usr/lib/postgresql");
    private static final String ACCOUNT = "postgres";
    /** PostgreSQL refuses to run as root. */
    private static final boolean SWITCH_ACCOUNT = System.getProperty("user.name").equals("root");

    private final Path directory = Files.createTempDirectory("trunkline-postgres-");
    private final Path log = directory.resolve("log");
    private final PGXADataSource source = new PGXADataSource();
    private final String address;

    Postgres(String address) throws IOException {
        this.address = address;
        source.setUrl("jdbc:postgresql://" + address + "/postgres?user=tester&sslmode=disable");
        if (SWITCH_ACCOUNT) {
            Files.setOwner(directory,
                    directory.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(ACCOUNT));
        }
        run("initdb", "--auth=trust", "--username=tester", "--no-sync", "--no-locale");
    }

    javax.sql.XAConnection connectXa() throws SQLException {
        return source.getXAConnection();
    }

    /** Runs a statement, and returns the first column of its rows. */
    List<String> query(String sql) throws SQLException {
        List<String> values = new ArrayList<>();
        try (Connection connection = source.getConnection(); Statement statement = connection.createStatement()) {
            if (statement.execute(sql)) {
                for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
                    values.add(rows.getString(1));
                }
            }
        }
        return values;
    }

    /** Starts the server unless it is running. */
    void start() throws IOException {
        if (!isRunning()) {
            run("pg_ctl", "start", "--wait", "--log=" + log, "--options=-c max_prepared_transactions=10"
                    + " -c unix_socket_directories= -c listen_addresses=" + address);
        }
    }

    /** Stops the server without a checkpoint, so that its next start is a crash recovery. */
    void crash() throws IOException {
        run("pg_ctl", "stop", "--wait", "--mode=immediate");
    }

    @Override
    public void close() throws IOException {
        if (isRunning()) {
            crash();
        }
        Directories.delete(directory);
    }

    private boolean isRunning() {
        return Files.exists(directory.resolve("data/postmaster.pid"));
    }

    private void run(String program, String... arguments) throws IOException {
        List<String> command = new ArrayList<>();
        if (SWITCH_ACCOUNT) {
            command.addAll(List.of("setpriv", "--reuid=" + ACCOUNT, "--regid=" + ACCOUNT, "--clear-groups"));
        }
        command.add(newestVersion().resolve("bin").resolve(program).toString());
        command.addAll(List.of(arguments));
        command.add("--pgdata=" + directory.resolve("data"));
        Process process = new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(program + " failed: " + output + (Files.exists(log) ? Files.readString(log) : ""));
        }
    }

    private static Path newestVersion() throws IOException {
        assertTrue(Files.isDirectory(VERSIONS), "PostgreSQL is missing; hint: scripts/install-deps postgresql");
        try (Stream<Path> versions = Files.list(VERSIONS)) {
            return versions.max(Comparator.naturalOrder()).orElseThrow();
        }
    }
}
