import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** A federate ambassador, of either API, that keeps its callbacks until a test takes them. */
final class Inbox {
  /** Stands for any argument. */
  static final Object ANY = new Object();
  /** Every callback that any inbox has had. */
  static final Set<Method> SEEN = ConcurrentHashMap.newKeySet();

  private static final long PATIENCE_MS = 30_000;

  private record Callback(String name, Object[] arguments) {
    @Override
    public String toString() {
      return name + Arrays.deepToString(arguments);
    }
  }

  private final List<Callback> callbacks = new ArrayList<>();

  <T> T as(Class<T> ambassador) {
    return ambassador.cast(Proxy.newProxyInstance(ambassador.getClassLoader(), new Class<?>[] {ambassador}, this::add));
  }

  private synchronized Object add(Object proxy, Method method, Object[] arguments) {
    SEEN.add(method);
    callbacks.add(new Callback(method.getName(), arguments == null ? new Object[0] : arguments));
    notifyAll();
    return null;
  }

  /** Takes the first callback of this name whose arguments start with these, and gives all of its arguments. */
  synchronized Object[] take(String name, Object... first) throws InterruptedException {
    for (long deadline = System.currentTimeMillis() + PATIENCE_MS; System.currentTimeMillis() < deadline; wait(100)) {
      for (Callback callback : callbacks) {
        Object[] given = callback.arguments;
        if (callback.name.equals(name) && given.length >= first.length && IntStream.range(0, first.length)
            .allMatch(at -> first[at] == ANY || java.util.Objects.deepEquals(first[at], given[at]))) {
          callbacks.remove(callback);
          return given;
        }
      }
    }
    throw new AssertionError(new Callback(name, first) + " did not come; there are " + callbacks);
  }
}
