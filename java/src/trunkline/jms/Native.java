package trunkline.jms;

import jakarta.jms.JMSException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The one way into the Rust client: a request of bytes, and its reply. crates/jni is the other side. */
final class Native {
    private static final String LIBRARY = "trunkline_jni";
    private static final String LIBRARY_PROPERTY = "trunkline.jms.library";
    private static volatile boolean isLoaded;

    private Native() {}

    static byte[] exchange(byte[] request, int length) throws JMSException {
        if (!isLoaded) {
            load();
        }
        return call(request, length);
    }

    private static native byte[] call(byte[] request, int length);

    private static synchronized void load() throws JMSException {
        String chosen = System.getProperty(LIBRARY_PROPERTY);
        try {
            if (isLoaded) {
                return;
            } else if (chosen == null) {
                loadFromJar();
            } else {
                System.load(Path.of(chosen).toAbsolutePath().toString());
            }
            isLoaded = true;
        } catch (IOException | UnsatisfiedLinkError failure) {
            String cause = "cannot load Trunkline's native library: " + failure.getMessage() + "; build it with `cargo "
                    + "build --release -p trunkline-jni`, and name it with -D" + LIBRARY_PROPERTY;
            throw Failures.caused(new JMSException(cause), new IOException(failure));
        }
    }

    /** A library can only be loaded from a file, which no other user may be able to replace meanwhile. */
    private static void loadFromJar() throws IOException {
        String architecture = System.getProperty("os.arch");
        String name = System.mapLibraryName(LIBRARY);
        try (InputStream packed = Native.class.getResourceAsStream(architecture + "/" + name)) {
            if (packed == null) {
                throw new FileNotFoundException("the jar has no " + name + " for " + architecture);
            }
            Path file = Files.createTempDirectory(LIBRARY).resolve(name);
            try {
                Files.copy(packed, file);
                System.load(file.toString());
            } finally {
                Files.deleteIfExists(file);
                Files.delete(file.getParent());
            }
        }
    }
}
