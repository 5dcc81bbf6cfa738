package trunkline.corba;

import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.omg.CORBA.Any;
import org.omg.CORBA.ORB;
import org.omg.CosEventComm.PushConsumer;
import org.omg.CosEventComm.PushConsumerPOA;
import org.omg.CosNotification.EventHeader;
import org.omg.CosNotification.EventType;
import org.omg.CosNotification.FixedEventHeader;
import org.omg.CosNotification.Property;
import org.omg.CosNotification.StructuredEvent;
import org.omg.CosNotifyChannelAdmin.ClientType;
import org.omg.CosNotifyChannelAdmin.ConsumerAdmin;
import org.omg.CosNotifyChannelAdmin.EventChannel;
import org.omg.CosNotifyChannelAdmin.EventChannelHelper;
import org.omg.CosNotifyChannelAdmin.StructuredProxyPullSupplier;
import org.omg.CosNotifyChannelAdmin.StructuredProxyPullSupplierHelper;
import org.omg.CosNotifyChannelAdmin.StructuredProxyPushConsumer;
import org.omg.CosNotifyChannelAdmin.StructuredProxyPushConsumerHelper;
import org.omg.PortableServer.POAHelper;
import trunkline.support.Broker;

/** One broker and one ORB for all the tests, and a fresh channel for each. */
abstract class CorbaCase {
    static final ORB ORB = newOrb(Map.of());
    static final Broker BROKER = newBroker("");
    /** Opens the shared connection and keeps it open, since its first request decides its code set. */
    static final EventChannel FIRST = EventChannelHelper.narrow(locate(ORB, BROKER, "1.2", "first"));

    final String name = "c" + UUID.randomUUID();

    static ORB newOrb(Map<String, String> settings) {
        Properties properties = new Properties();
        properties.put("org.omg.CORBA.ORBClass", "org.jacorb.orb.ORB");
        properties.put("OAIAddr", "127.0.0.1");
        // Otherwise it follows the locale.
        properties.put("jacorb.native_char_codeset", "UTF8");
        properties.putAll(settings);
        System.setProperty("org.omg.CORBA.ORBSingletonClass", "org.jacorb.orb.ORBSingleton");
        ORB orb = org.omg.CORBA.ORB.init(new String[0], properties);
        try {
            POAHelper.narrow(orb.resolve_initial_references("RootPOA")).the_POAManager().activate();
        } catch (org.omg.CORBA.UserException failure) {
            throw new IllegalStateException(failure);
        }
        return orb;
    }

    static Broker newBroker(String toml) {
        try {
            String idl = System.getProperty("repository") + "/tests/python/corba/zoo.idl";
            return Broker.configured(toml, "--corba", "--corba-idl", idl);
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    @AfterEach
    void brokerIsHealthy() {
        BROKER.assertHealthy();
    }

    static org.omg.CORBA.Object locate(ORB orb, Broker broker, String version, String key) {
        return orb.string_to_object("corbaloc:iiop:" + version + "@" + broker.address() + ":2809/" + key);
    }

    EventChannel channel() {
        return EventChannelHelper.narrow(locate(ORB, BROKER, "1.2", name));
    }

    static Any any(Object value) {
        Any any = ORB.create_any();
        if (value instanceof String text) {
            any.insert_string(text);
        } else if (value instanceof Short number) {
            any.insert_short(number);
        } else if (value instanceof Long number) {
            any.insert_ulonglong(number);
        } else {
            any.insert_long((Integer) value);
        }
        return any;
    }

    static Property[] properties(Object... namesAndValues) {
        Property[] properties = new Property[namesAndValues.length / 2];
        for (int i = 0; i < properties.length; i++) {
            properties[i] = new Property((String) namesAndValues[2 * i], any(namesAndValues[2 * i + 1]));
        }
        return properties;
    }

    /** Its name is also its body. */
    static StructuredEvent event(String name, Property[] header, Object... data) {
        FixedEventHeader fixed = new FixedEventHeader(new EventType("Telecom", "Alarm"), name);
        return new StructuredEvent(new EventHeader(fixed, header), properties(data), any(name));
    }

    static String nameOf(StructuredEvent event) {
        return event.header.fixed_header.event_name;
    }

    static StructuredProxyPushConsumer structuredSink(EventChannel channel) throws Exception {
        var proxy = StructuredProxyPushConsumerHelper.narrow(channel.default_supplier_admin()
                .obtain_notification_push_consumer(ClientType.STRUCTURED_EVENT, new org.omg.CORBA.IntHolder()));
        proxy.connect_structured_push_supplier(null);
        return proxy;
    }

    static StructuredProxyPullSupplier structuredSource(ConsumerAdmin admin) throws Exception {
        var proxy = StructuredProxyPullSupplierHelper.narrow(
                admin.obtain_notification_pull_supplier(ClientType.STRUCTURED_EVENT, new org.omg.CORBA.IntHolder()));
        proxy.connect_structured_pull_consumer(null);
        return proxy;
    }

    /** A push consumer that notes what it is told. */
    static final class Recorder extends PushConsumerPOA {
        final BlockingQueue<Any> events = new LinkedBlockingQueue<>();
        final BlockingQueue<String> farewells = new LinkedBlockingQueue<>();

        PushConsumer reference() {
            return _this(ORB);
        }

        @Override
        public void push(Any event) {
            events.add(event);
        }

        @Override
        public void disconnect_push_consumer() {
            farewells.add("disconnected");
        }
    }
}
