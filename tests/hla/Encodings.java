import hla.rti1516_2025.RtiFactoryFactory;
import hla.rti1516_2025.encoding.*;
import java.util.HexFormat;

/** FedProClient's encoders give the bytes that `crates/federate/src/encoding/tests.rs` expects of ours. */
final class Encodings {
  private Encodings() {}

  private static Checks.Step gives(String hex, DataElement element) {
    return () -> Checks.same(hex.replace(" ", ""), HexFormat.of().formatHex(element.toByteArray()));
  }

  private static HLAfixedRecord record(EncoderFactory of, DataElement... fields) {
    HLAfixedRecord record = of.createHLAfixedRecord();
    for (DataElement field : fields) record.add(field);
    return record;
  }

  private static DataElement motion(EncoderFactory of, int fuel) {
    HLAvariantRecord<HLAinteger16BE> motion = of.createHLAvariantRecord(of.createHLAinteger16BE((short) fuel));
    motion.setVariant(of.createHLAinteger16BE((short) 1), of.createHLAoctet((byte) 5));
    motion.setVariant(of.createHLAinteger16BE((short) 2), of.createHLAfloat64BE(0));
    return motion;
  }

  public static void main(String[] arguments) throws Exception {
    EncoderFactory of = RtiFactoryFactory.getRtiFactory().getEncoderFactory();
    DataElement[] octet = new DataElement[5];
    java.util.Arrays.setAll(octet, value -> of.createHLAoctet((byte) value));
    DataElementFactory<HLAfloat64BE> floats = index -> of.createHLAfloat64BE();
    HLAextendableVariantRecord<DataElement> open = of.createHLAextendableVariantRecord(octet[1]);
    open.setVariant(octet[1], of.createHLAinteger16BE((short) 7));
    Checks.suite("Encodings",
        gives("fffe", of.createHLAinteger16BE((short) -2)),
        gives("0000803f", of.createHLAfloat32LE(1)),
        gives("00000001", of.createHLAboolean(true)),
        gives("00000003 0061 d83d de00", of.createHLAunicodeString("a\ud83d\ude00")),
        gives("00000002 6162", of.createHLAASCIIstring("ab")),
        gives("01 00000000000000 0000000000000002 03", record(of, octet[1], of.createHLAinteger64BE(2), octet[3])),
        gives("00000001 00000000 3ff0000000000000", of.createHLAvariableArray(floats, of.createHLAfloat64BE(1))),
        gives("00000000 01", record(of, of.createHLAvariableArray(floats), octet[1])),
        gives("00000001 02 000000 00000003 04", of.createHLAfixedArray(
            record(of, of.createHLAinteger32BE(1), octet[2]), record(of, of.createHLAinteger32BE(3), octet[4]))),
        gives("0001 000000000000 05", motion(of, 1)),
        gives("0002 000000000000 0000000000000000", motion(of, 2)),
        gives("01 000000 00000002 0007", open));
  }
}
