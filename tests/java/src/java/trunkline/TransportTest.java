package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import org.apache.activemq.ActiveMQSslConnectionFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Broker;
import trunkline.support.ExtensionCase;
import trunkline.support.Messages;

/** The stock client's transports, with self-signed certificates in the key stores that keytool writes. */
class TransportTest extends ExtensionCase {
    private static final String PASSWORD = "changeit";

    @TempDir
    private static Path stores;

    @Override
    protected Broker newBroker() throws Exception {
        makeStores("broker", "EC");
        makeStores("client", "RSA");
        return Broker.configured("""
                listeners = [
                  "nio://0.0.0.0:61616",
                  "stomp://0.0.0.0:61613",
                  "ssl://0.0.0.0:61617",
                  "auto+nio+ssl://0.0.0.0:61618?needClientAuth=true",
                  "openwire+https://0.0.0.0:8443?needClientAuth=true",
                ]
                [tls]
                certificate = '%s'
                client_ca = '%s'
                password = "%s"
                """.formatted(stores.resolve("broker.ks"), stores.resolve("client.ts"), PASSWORD));
    }

    @ParameterizedTest
    @CsvSource({"nio, 61616", "auto, 61616", "ssl, 61617", "nio+ssl, 61617", "ssl, 61618", "https, 8443"})
    void messageArrivesOver(String scheme, int port) throws Exception {
        ActiveMQSslConnectionFactory factory = factory(scheme, port);
        factory.setKeyStore(stores.resolve("client.ks").toString());
        factory.setKeyStorePassword(PASSWORD);
        Connection connection = factory.createConnection();
        closeAfterTest((AutoCloseable) connection::close);
        connection.start();
        Destination queue = queue();
        String text = "0123456789".repeat(50_000);
        session(connection).createProducer(queue).send(session(connection).createTextMessage(text));
        assertEquals(text, Messages.text(Messages.receive(session(connection).createConsumer(queue))));
    }

    @ParameterizedTest
    @CsvSource({"ssl, 61618", "https, 8443"})
    void clientWithoutACertificateIsRefusedWhereOneIsNeeded(String scheme, int port) throws Exception {
        ActiveMQSslConnectionFactory factory = factory(scheme, port);
        assertThrows(JMSException.class, () -> factory.createConnection().start());
    }

    private ActiveMQSslConnectionFactory factory(String scheme, int port) throws Exception {
        String options = scheme.contains("ssl") || scheme.equals("https") ? "?verifyHostName=false" : "";
        var factory = new ActiveMQSslConnectionFactory(scheme + "://" + broker.address() + ":" + port + options);
        factory.setTrustStore(stores.resolve("broker.ts").toString());
        factory.setTrustStorePassword(PASSWORD);
        return factory;
    }

    /** Makes NAME.ks with a new key, and NAME.ts that trusts it. */
    private static void makeStores(String name, String algorithm) throws Exception {
        Path keyStore = stores.resolve(name + ".ks");
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
        command.addAll(List.of("-genkeypair", "-alias", name, "-keyalg", algorithm, "-dname", "CN=" + name));
        command.addAll(List.of("-keystore", keyStore.toString(), "-storepass", PASSWORD));
        Process keytool = new ProcessBuilder(command).redirectErrorStream(true).start();
        try (InputStream output = keytool.getInputStream()) {
            String said = new String(output.readAllBytes());
            assertEquals(0, keytool.waitFor(), said);
        }
        KeyStore trusted = KeyStore.getInstance("PKCS12");
        trusted.load(null, null);
        KeyStore keys = KeyStore.getInstance(keyStore.toFile(), PASSWORD.toCharArray());
        trusted.setCertificateEntry(name, keys.getCertificate(name));
        try (OutputStream file = Files.newOutputStream(stores.resolve(name + ".ts"))) {
            trusted.store(file, PASSWORD.toCharArray());
        }
    }
}
