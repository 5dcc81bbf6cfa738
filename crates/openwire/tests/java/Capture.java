import java.beans.*;
import java.io.*;
import java.lang.reflect.Array;
import java.nio.file.*;
import java.util.*;
import org.apache.activemq.command.*;
import org.apache.activemq.openwire.*;
import org.apache.activemq.util.ByteSequence;

/**
 * Checks the codec against the Java marshaller. Run it in this directory, with activemq-client and
 * activemq-openwire-legacy on the class path.
 *
 * <p>{@code java Capture.java write} makes java.bin and fields.txt, which the Rust tests read. {@code java Capture.java
 * verify} checks that Java reads rust.bin, which the Rust tests write when UPDATE_FIXTURES is set.
 *
 * <p>A .bin file is a list of streams, each a name (writeUTF), a length (int) and the bytes. A stream is an offer, then
 * frames in the encoding that the offer leads to.
 */
class Capture {
    static final String TEXT = "h\u00e9\u0000\u20ac\ud83d\ude00";
    static final String LONE_SURROGATE = "a\ud800b";
    static final String[] COMMANDS = ("BrokerInfo ConnectionInfo SessionInfo ConsumerInfo ProducerInfo TransactionInfo "
        + "DestinationInfo RemoveSubscriptionInfo KeepAliveInfo ShutdownInfo RemoveInfo ControlCommand FlushCommand "
        + "ConnectionError ConsumerControl ConnectionControl ProducerAck MessagePull MessageDispatch MessageAck "
        + "ActiveMQMessage ActiveMQBlobMessage Response ExceptionResponse DataResponse DataArrayResponse "
        + "IntegerResponse ReplayCommand MessageDispatchNotification").split(" ");

    static Random random;
    static List<String> fields = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        if (args[0].equals("write")) {
            write();
        } else {
            verify();
        }
    }

    static void write() throws Exception {
        try (DataOutputStream file = new DataOutputStream(new FileOutputStream("java.bin"))) {
            for (int version = 6; version <= 12; version++) {
                stream(file, "commands", version, "tight", commands(1));
            }
            for (String options : List.of("", "cache", "tight cache stack", "stack bare", "tight cache bare")) {
                stream(file, "commands", 6, options, commands(1));
                stream(file, "commands", 12, options, commands(1));
            }
            fields.clear();
            List<Object> named = new ArrayList<>();
            for (int seed = 1; seed <= 5; seed++) {
                named.addAll(commands(seed));
            }
            stream(file, "named", 12, "tight cache", named);
            Files.write(Path.of("fields.txt"), fields);
            stream(file, "bodies", 12, "tight cache", bodies());
            List<Object> sessions = new ArrayList<>();
            for (int i = 0; i < 400; i++) {
                sessions.add(new SessionInfo(new SessionId(new ConnectionId("c"), i % 3 == 0 ? 7 : i)));
            }
            stream(file, "wrap", 12, "tight cache", sessions);
        }
    }

    static void stream(DataOutputStream file, String kind, int version, String options, List<Object> commands)
            throws Exception {
        OpenWireFormatFactory factory = new OpenWireFormatFactory();
        factory.setVersion(version);
        factory.setTightEncodingEnabled(options.contains("tight"));
        factory.setCacheEnabled(options.contains("cache"));
        factory.setStackTraceEnabled(options.contains("stack"));
        factory.setSizePrefixDisabled(options.contains("bare"));
        factory.setCacheSize(120);
        OpenWireFormat format = (OpenWireFormat) factory.createWireFormat();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        format.marshal(format.getPreferedWireFormatInfo(), out);
        format.renegotiateWireFormat(format.getPreferedWireFormatInfo());
        for (Object command : commands) {
            format.marshal(command, out);
        }
        file.writeUTF((kind + " " + version + " " + options).trim());
        file.writeInt(bytes.size());
        bytes.writeTo(file);
    }

    /** One of each command, with every field set. Notes each simple field in a line of fields.txt. */
    static List<Object> commands(int seed) throws Exception {
        random = new Random(seed * 7919L);
        List<Object> commands = new ArrayList<>();
        for (String name : COMMANDS) {
            Class<?> type = Class.forName("org.apache.activemq.command." + name);
            Object command = type.getConstructor().newInstance();
            StringBuilder line = new StringBuilder(name);
            for (PropertyDescriptor property : Introspector.getBeanInfo(type).getPropertyDescriptors()) {
                Class<?> of = property.getPropertyType();
                if (property.getWriteMethod() == null || !travels(name + "." + property.getName())) {
                    continue;
                }
                Object value = sample(of, property.getName());
                if (value != null) {
                    property.getWriteMethod().invoke(command, value);
                    if (of.isPrimitive() || of == String.class) {
                        line.append(" ").append(property.getName()).append("=").append(value);
                    }
                }
            }
            fields.add(line.toString());
            commands.add(command);
        }
        return commands;
    }

    static boolean travels(String property) {
        return !property.matches(".*\\.(JMS(?!XGroupFirst).*|readOnly.*|redelivered|name|passiveSlave|subcriptionName)"
            + "|ConsumerInfo.(currentPrefetchSize|lastDeliveredSequenceId)|MessageDispatch.deliverySequenceId"
            + "|MessageAck.messageID|MessagePull.(alwaysSignalDone|quantity|tracked)"
            + "|ReplayCommand.(.*AckNumber|producerId)");
    }

    static Object sample(Class<?> type, String name) throws Exception {
        ProducerId producer = new ProducerId("ID:host-1:2:3");
        if (type == boolean.class) return random.nextBoolean();
        if (type == byte.class) return (byte) random.nextInt(name.equals("operationType") ? 2 : 7);
        if (type == int.class) return random.nextInt(100_000);
        if (type == long.class) return random.nextLong() >> (random.nextInt(4) * 17);
        if (type == String.class) return "s" + random.nextInt(1000);
        if (type == byte[].class) return new byte[] {1, 2};
        if (type == BrokerId.class) return new BrokerId("broker");
        if (type == ConnectionId.class) return new ConnectionId("ID:host-1");
        if (type == SessionId.class) return producer.getParentId();
        if (type == ProducerId.class) return producer;
        if (type == ConsumerId.class) return new ConsumerId(producer.getParentId(), 4);
        if (type == ActiveMQDestination.class) {
            return ActiveMQDestination.createDestination(TEXT, (byte) new int[] {1, 2, 5, 6}[random.nextInt(4)]);
        }
        if (type == MessageId.class) {
            MessageId id = new MessageId(producer, 70_000);
            id.setBrokerSequenceId(9);
            id.setTextView(random.nextBoolean() ? "view" : null);
            return id;
        }
        if (type == TransactionId.class) {
            XATransactionId xa = new XATransactionId();
            xa.setFormatId(5);
            xa.setGlobalTransactionId(new byte[] {1, -1});
            xa.setBranchQualifier(new byte[] {16});
            return random.nextBoolean() ? xa : new LocalTransactionId(new ConnectionId("ID:host-1"), 8);
        }
        if (type == DataStructure.class) {
            return name.equals("objectId") ? producer : new ConsumerInfo((ConsumerId) sample(ConsumerId.class, ""));
        }
        if (type == BrokerInfo.class) return new BrokerInfo();
        if (type == org.apache.activemq.filter.BooleanExpression.class) {
            return new NetworkBridgeFilter(null, new BrokerId("broker"), 2, 3);
        }
        if (type == Message.class) return bodies().get(0);
        if (type == Throwable.class) {
            Throwable cause = new IOException("cause");
            Throwable error = new IllegalStateException("refused", cause);
            cause.setStackTrace(new StackTraceElement[] {new StackTraceElement("C", "m", null, 1)});
            error.setStackTrace(cause.getStackTrace());
            return error;
        }
        if (type != null && type.isArray() && DataStructure.class.isAssignableFrom(type.getComponentType())) {
            Object array = Array.newInstance(type.getComponentType(), 1);
            Array.set(array, 0, sample(type.getComponentType(), name));
            return array;
        }
        return null;
    }

    /** The five body types, plain and then compressed; then a null text, and one with lone surrogates. */
    static List<Object> bodies() throws Exception {
        List<Object> messages = new ArrayList<>();
        for (boolean compressed : new boolean[] {false, true}) {
            ActiveMQTextMessage text = new ActiveMQTextMessage();
            text.setText(TEXT);
            ActiveMQBytesMessage bytes = new ActiveMQBytesMessage();
            bytes.writeBytes(new byte[] {1, 2, 3});
            ActiveMQMapMessage map = new ActiveMQMapMessage();
            map.setObject("list", List.of(Map.of("text", TEXT)));
            ActiveMQStreamMessage stream = new ActiveMQStreamMessage();
            for (Object value : new Object[] {true, (byte) -1, 'c', (short) 2, 3, 4L, 5f, 6d, TEXT, new byte[] {7}}) {
                stream.writeObject(value);
            }
            ActiveMQObjectMessage object = new ActiveMQObjectMessage();
            object.setObject("x");
            for (ActiveMQMessage message : List.of(text, bytes, map, stream, object)) {
                message.onSend();
                message.storeContent();
                if (compressed) {
                    message.compress();
                }
                messages.add(message);
            }
        }
        messages.add(new ActiveMQTextMessage());
        ActiveMQTextMessage lone = new ActiveMQTextMessage();
        lone.setText(LONE_SURROGATE);
        lone.setStringProperty("lone", LONE_SURROGATE);
        lone.setCorrelationId(LONE_SURROGATE);
        messages.add(lone);
        for (Object message : messages) {
            ((Message) message).setMessageId(new MessageId("ID:host-1:2:3:4"));
            ((Message) message).setDestination(new ActiveMQQueue("q"));
        }
        return messages;
    }

    static Map<String, List<Object>> read(String path) throws Exception {
        Map<String, List<Object>> streams = new LinkedHashMap<>();
        DataInputStream file = new DataInputStream(new ByteArrayInputStream(Files.readAllBytes(Path.of(path))));
        while (file.available() > 0) {
            List<Object> commands = new ArrayList<>();
            streams.put(file.readUTF(), commands);
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(file.readNBytes(file.readInt())));
            OpenWireFormat format = new OpenWireFormat(12);
            WireFormatInfo offer = (WireFormatInfo) format.unmarshal(in);
            format.setPreferedWireFormatInfo(offer);
            format.renegotiateWireFormat(offer);
            while (in.available() > 0) {
                commands.add(format.unmarshal(in));
            }
        }
        return streams;
    }

    static String canonical(List<Object> commands) throws Exception {
        StringBuilder all = new StringBuilder();
        for (Object command : commands) {
            ByteSequence bytes = new OpenWireFormat(12).marshal(command);
            all.append(HexFormat.of().formatHex(bytes.data, bytes.offset, bytes.offset + bytes.length));
        }
        return all.toString();
    }

    static void verify() throws Exception {
        Map<String, List<Object>> java = read("java.bin");
        Map<String, List<Object>> rust = read("rust.bin");
        for (String name : List.of("6", "12")) {
            Message message = ((MessageDispatch) rust.remove("converted " + name).get(0)).getMessage();
            ActiveMQTextMessage text = (ActiveMQTextMessage) message;
            boolean old = name.equals("6");
            expect(TEXT, text.getText());
            expect(TEXT, text.getStringProperty("text"));
            expect(TEXT, text.getJMSCorrelationID());
            expect("group", text.getStringProperty("JMSXGroupID"));
            expect("user", text.getStringProperty("JMSXUserID"));
            expect(3, text.getIntProperty("JMSXDeliveryCount"));
            expect(true, old ? text.getProperty("JMSXGroupFirstForConsumer") : text.isJMSXGroupFirstForConsumer());
            expect(old ? "ID:tl-5:1:1:6" : "ID:foreign", text.getJMSMessageID());
        }
        for (String name : rust.keySet()) {
            expect(name + canonical(java.get(name)), name + canonical(rust.get(name)));
        }
        System.out.println("Java agrees on " + rust.size() + " streams and 2 converted messages");
    }

    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) {
            throw new AssertionError("expected " + expected + ", but read " + actual);
        }
    }
}
