import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** `trunkline serve`, on the standard ports of a private network. */
final class Rti implements AutoCloseable {
  static final String TRAFFIC = "tests/hla/Traffic.xml";
  static final String WEATHER = "tests/hla/Weather.xml";

  private final List<String> command = new ArrayList<>();
  private final List<Socket> relayed = new CopyOnWriteArrayList<>();
  private Process process;

  Rti(String settings, String... options) throws IOException {
    Path directory = Files.createTempDirectory(Path.of("target/hla-federates"), "rti");
    Path file = Files.writeString(directory.resolve("settings.toml"), settings);
    command.addAll(List.of(System.getenv("TRUNKLINE_BIN"), "serve", "--hla", "--data", directory + "/data"));
    command.addAll(List.of("--config", file.toString()));
    command.addAll(List.of(options));
    start();
  }

  void start() throws IOException {
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    if (process.inputReader().lines().noneMatch(line -> line.startsWith("HLA"))) throw new IOException("no RTI");
  }

  /** With SIGKILL. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  /** Gives the port of a relay, whose connections {@link #cut} ends. */
  int relay() throws IOException {
    ServerSocket listener = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    background(() -> {
      while (true) {
        Socket federate = listener.accept();
        Socket rti = new Socket(InetAddress.getLoopbackAddress(), 15164);
        relayed.addAll(List.of(federate, rti));
        background(() -> carry(federate, rti));
        background(() -> carry(rti, federate));
      }
    });
    return listener.getLocalPort();
  }

  int connections() {
    return relayed.size() / 2;
  }

  void cut() throws IOException {
    for (Socket socket : relayed) socket.close();
  }

  private static void carry(Socket from, Socket to) throws IOException {
    try (to) {
      from.getInputStream().transferTo(to.getOutputStream());
    }
  }

  private static void background(Checks.Step step) {
    new Thread(() -> {
      try {
        step.run();
      } catch (Exception cut) {
        // That is what a relay is for.
      }
    }).start();
  }
}
