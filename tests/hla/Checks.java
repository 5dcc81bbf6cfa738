import java.util.Objects;

/** Assertions, and the frame of a suite. */
final class Checks {
  interface Step {
    void run() throws Exception;
  }

  private Checks() {}

  static void same(Object expected, Object actual) {
    if (!Objects.deepEquals(expected, actual)) throw new AssertionError("expected " + expected + ", got " + actual);
  }

  static void raises(Class<? extends Exception> kind, Step step) {
    try {
      step.run();
    } catch (Exception raised) {
      if (raised.getClass() == kind) return;
      throw new AssertionError("expected " + kind.getSimpleName(), raised);
    }
    throw new AssertionError("expected " + kind.getSimpleName());
  }

  /** Exits, since the client's threads would keep the program alive. */
  static void suite(String name, Step... steps) {
    // The client logs each connection that a test cuts.
    java.util.logging.LogManager.getLogManager().reset();
    int failures = 0;
    for (Step step : steps) {
      try {
        step.run();
      } catch (Exception | AssertionError failure) {
        failure.printStackTrace();
        failures++;
      }
    }
    System.out.printf("%s: %d of %d passed%n", name, steps.length - failures, steps.length);
    System.exit(Math.min(failures, 1));
  }
}
