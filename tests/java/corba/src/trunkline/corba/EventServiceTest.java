package trunkline.corba;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jacorb.security.sas.GssUpContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.omg.CORBA.Any;
import org.omg.CORBA.BooleanHolder;
import org.omg.CORBA.NO_PERMISSION;
import org.omg.CORBA.OBJECT_NOT_EXIST;
import org.omg.CORBA.StructMember;
import org.omg.CORBA.TCKind;
import org.omg.CORBA.TypeCode;
import org.omg.CORBA.UnionMember;
import org.omg.CORBA.portable.OutputStream;
import org.omg.CosEventChannelAdmin.AlreadyConnected;
import org.omg.CosEventChannelAdmin.EventChannelHelper;
import org.omg.CosEventComm.Disconnected;
import org.omg.CosEventComm.PullSupplierPOA;
import org.omg.CosNaming.NamingContextExtHelper;
import org.omg.CosTypedEventChannelAdmin.TypedEventChannelHelper;
import trunkline.support.Await;
import trunkline.support.Broker;

class EventServiceTest extends CorbaCase {
    @ParameterizedTest
    @ValueSource(strings = {"1.0", "1.1", "1.2"})
    void pushesAndPullsMeetInEveryPairing(String version) throws Exception {
        var channel = EventChannelHelper.narrow(locate(ORB, BROKER, version, name));
        Recorder pushed = new Recorder();
        channel.for_consumers().obtain_push_supplier().connect_push_consumer(pushed.reference());
        var source = channel.for_consumers().obtain_pull_supplier();
        source.connect_pull_consumer(null);
        BooleanHolder hasEvent = new BooleanHolder(true);
        source.try_pull(hasEvent);
        assertFalse(hasEvent.value);

        var sink = channel.for_suppliers().obtain_push_consumer();
        sink.connect_push_supplier(null);
        sink.push(any("pushed"));
        BlockingQueue<Any> stock = new LinkedBlockingQueue<>(List.of(any("pulled")));
        channel.for_suppliers().obtain_pull_consumer().connect_pull_supplier(new PullSupplierPOA() {
            @Override
            public Any pull() {
                throw new org.omg.CORBA.NO_IMPLEMENT();
            }

            @Override
            public Any try_pull(BooleanHolder has) {
                has.value = !stock.isEmpty();
                return has.value ? stock.remove() : ORB.create_any();
            }

            @Override
            public void disconnect_pull_supplier() {}
        }._this(ORB));
        for (String expected : List.of("pushed", "pulled")) {
            assertEquals(expected, Await.next(pushed.events).extract_string());
            assertEquals(expected, source.pull().extract_string());
        }
        channel.destroy();
    }

    @Test
    void connectionsHaveALife() throws Exception {
        var channel = channel();
        var sink = channel.for_suppliers().obtain_push_consumer();
        assertThrows(Disconnected.class, () -> sink.push(any(1)));
        Recorder consumer = new Recorder();
        var proxy = channel.for_consumers().obtain_push_supplier();
        proxy.connect_push_consumer(consumer.reference());
        assertThrows(AlreadyConnected.class, () -> proxy.connect_push_consumer(consumer.reference()));
        channel.destroy();
        Await.next(consumer.farewells);
        assertThrows(OBJECT_NOT_EXIST.class, proxy::disconnect_push_supplier);
        assertTrue(proxy._non_existent());
        assertNull(consumer.farewells.poll());
    }

    /** A recursive struct that repeats a union with a default, so its TypeCode has both kinds of indirection. */
    private static Any tree() {
        Any otherwise = ORB.create_any();
        otherwise.insert_octet((byte) 0);
        TypeCode choice = ORB.create_union_tc("IDL:Choice:1.0", "Choice", ORB.get_primitive_tc(TCKind.tk_long),
                new UnionMember[] {
                    new UnionMember("wide", any(1), ORB.create_wstring_tc(0), null),
                    new UnionMember("real", otherwise, ORB.get_primitive_tc(TCKind.tk_double), null)
                });
        TypeCode tree = ORB.create_struct_tc("IDL:Tree:1.0", "Tree", new StructMember[] {
            new StructMember("left", choice, null),
            new StructMember("right", choice, null),
            new StructMember("children", ORB.create_sequence_tc(0, ORB.create_recursive_tc("IDL:Tree:1.0")), null)
        });
        Any any = ORB.create_any();
        OutputStream out = any.create_output_stream();
        for (int children = 1; children >= 0; children--) {
            out.write_long(1);
            out.write_wstring("жук");
            out.write_long(7);
            out.write_double(0.25);
            out.write_ulong(children);
        }
        any.read_value(out.create_input_stream(), tree);
        return any;
    }

    @Test
    void valuesComeBackUnchanged() throws Exception {
        var channel = channel();
        Recorder consumer = new Recorder();
        channel.for_consumers().obtain_push_supplier().connect_push_consumer(consumer.reference());
        var source = channel.for_consumers().obtain_pull_supplier();
        source.connect_pull_consumer(null);
        var sink = channel.for_suppliers().obtain_push_consumer();
        sink.connect_push_supplier(null);
        Any price = ORB.create_any();
        price.insert_fixed(new BigDecimal("-12.50"), ORB.create_fixed_tc((short) 4, (short) 2));
        Any nested = ORB.create_any();
        nested.insert_any(any("é"));
        Any letter = ORB.create_any();
        letter.insert_wchar('ж');
        for (Any value : List.of(tree(), letter, price, nested, any("жук"), any("x".repeat(1 << 20)))) {
            sink.push(value);
            assertTrue(value.equal(Await.next(consumer.events)), value.type().toString());
            assertTrue(value.equal(source.pull()), value.type().toString());
        }
    }

    @Test
    void aTypeMayComeTwiceInOneMessage() throws Exception {
        var source = structuredSource(channel().default_consumer_admin());
        var event = event("twice", properties(), "first", 0);
        event.filterable_data[0].value = tree();
        event.remainder_of_body = event.filterable_data[0].value;
        structuredSink(channel()).push_structured_event(event);
        assertTrue(tree().equal(source.pull_structured_event().remainder_of_body));
    }

    @Test
    void textSurvivesAConnectionThatBeganWithCorbaloc() throws Exception {
        var channel = EventChannelHelper.narrow(locate(newOrb(Map.of()), BROKER, "1.2", name));
        Recorder consumer = new Recorder();
        channel.for_consumers().obtain_push_supplier().connect_push_consumer(consumer.reference());
        var sink = channel.for_suppliers().obtain_push_consumer();
        sink.connect_push_supplier(null);
        Any wide = ORB.create_any();
        wide.insert_wstring("жук");
        for (Any value : List.of(any("café"), wide, any("жук"))) {
            sink.push(value);
            assertEquals(value.toString(), Await.next(consumer.events).toString());
        }
    }

    @Test
    void channelsAreFoundByName() throws Exception {
        var admin = channel().for_consumers();
        var names = NamingContextExtHelper.narrow(locate(ORB, BROKER, "1.0", "NameService"));
        assertTrue(EventChannelHelper.narrow(names.resolve_str(name)).for_consumers()._is_equivalent(admin));
        names.bind_new_context(names.to_name(name + "-folder"));
        names.bind(names.to_name(name + "-folder/admin.object"), admin);
        String url = names.to_url(":" + BROKER.address() + ":2809", name + "-folder/admin.object");
        assertTrue(ORB.string_to_object(url)._is_equivalent(admin));
    }

    @Test
    void aTypedCallBecomesAnEvent() throws Exception {
        var source = structuredSource(channel().default_consumer_admin());
        var proxy = TypedEventChannelHelper.narrow(locate(ORB, BROKER, "1.2", name))
                .for_suppliers()
                .obtain_typed_push_consumer("IDL:example.org/Zoo/Tracker:1.0");
        proxy.connect_push_supplier(null);
        var request = proxy.get_typed_consumer()._request("reset");
        request.set_return_type(ORB.get_primitive_tc(TCKind.tk_void));
        request.invoke();
        assertNull(request.env().exception());
        assertEquals("Zoo::Base::reset", source.pull_structured_event().filterable_data[0].value.extract_string());
    }

    @Test
    void aPasswordGoesByCsiv2() throws Exception {
        String toml = "[[security.user]]\nname = \"ann\"\npassword = \"secret\"\n";
        try (Broker broker = newBroker(toml)) {
            var stranger = locate(ORB, broker, "1.2", name);
            var refusal = assertThrows(NO_PERMISSION.class, () -> EventChannelHelper.narrow(stranger));
            assertTrue(refusal.getMessage().contains("password"), refusal.getMessage());
            GssUpContext.setUsernamePassword("ann", "secret");
            var orb = newOrb(Map.of(
                    "jacorb.security.sas.contextClass", GssUpContext.class.getName(),
                    "org.omg.PortableInterceptor.ORBInitializerClass.SAS", "org.jacorb.security.sas.SASInitializer"));
            var channel = EventChannelHelper.narrow(locate(orb, broker, "1.2", name));
            var source = channel.for_consumers().obtain_pull_supplier();
            source.connect_pull_consumer(null);
            var sink = channel.for_suppliers().obtain_push_consumer();
            sink.connect_push_supplier(null);
            sink.push(any(5));
            assertEquals(5, source.pull().extract_long());
        }
    }
}
