import hla.rti1516_2025.*;
import hla.rti1516_2025.auth.HLAplainTextPassword;
import hla.rti1516_2025.exceptions.*;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;

/** FedProClient's session layer: resumption, heartbeats, TLS and logins. */
final class Sessions {
  private static final String PEM = "crates/client/tests/conformance/loopback.pem";

  private Sessions() {}

  public static void main(String[] arguments) {
    Checks.suite("Sessions", Sessions::resumption, Sessions::tlsAndLogin);
  }

  private static void resumption() throws Exception {
    try (Rti server = new Rti("[hla]\nheartbeat_timeout = '3s'")) {
      String settings = "FedPro.asyncUpdates=true,FedPro.FED_INT_HEART=1,FedPro.connect.port=" + server.relay();
      Member a = new Member().connect(settings).join("F", "a"), b = new Member().connect(settings).join("F", "b");
      ObjectInstanceHandle car = a.shareVehicle(b);
      for (int first = 0; first < 2000; first += 1000) {
        for (int number = first; number < first + 1000; number++) {
          a.rti.updateAttributeValues(car, a.values(ByteBuffer.allocate(4).putInt(number).array()), Member.TAG);
          if (number == first + 700) server.cut();
        }
        for (int number = first; number < first + 1000; number++) {
          var values = (AttributeHandleValueMap) b.take("reflectAttributeValues")[1];
          Checks.same(number, ByteBuffer.wrap(values.get(a.speed)).getInt());
        }
      }
      // Longer than the RTI bears silence.
      int connections = server.connections();
      Thread.sleep(4000);
      Checks.same(List.of(6, "a"), List.of(connections, a.rti.getFederateName(a.handle)));
      Checks.same(connections, server.connections());
    }
  }

  @SuppressWarnings("try")
  private static void tlsAndLogin() throws Exception {
    Path trusted = Path.of("target/hla-federates/trusted.jks");
    String text = Files.readString(Path.of(PEM));
    byte[] certificate = text.substring(text.indexOf("-----BEGIN CERTIFICATE")).getBytes();
    try (InputStream in = new java.io.ByteArrayInputStream(certificate);
        OutputStream out = Files.newOutputStream(trusted)) {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      store.setCertificateEntry("rti", CertificateFactory.getInstance("X.509").generateCertificate(in));
      store.store(out, "unused".toCharArray());
    }
    Path password = Files.writeString(Path.of("target/hla-federates/password"), "unused");
    String users = "[[security.user]]\nname = 'ann'\npassword = 'sécret'";
    try (Rti server = new Rti(users, "--listen", "hla+ssl://127.0.0.1:15165", "--tls-certificate", PEM)) {
      var tls = RtiConfiguration.createConfiguration().withAdditionalSettings(String.join(",",
          "FedPro.connect.protocol=tls", "FedPro.connect.hostname=127.0.0.1", "FedPro.keystore.path=" + trusted,
          "FedPro.keystore.password.path=" + password));
      Member stranger = new Member(), ann = new Member();
      Checks.raises(Unauthorized.class,
          () -> stranger.rti.connect(stranger.ambassador, CallbackModel.HLA_IMMEDIATE, tls));
      ann.rti.connect(ann.ambassador, CallbackModel.HLA_IMMEDIATE, tls, new HLAplainTextPassword("ann:sécret"));
      Checks.same("a", ann.join("F", "a").rti.getFederateName(ann.handle));
    }
  }
}
