package trunkline.corba;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.omg.CORBA.BooleanHolder;
import org.omg.CORBA.IntHolder;
import org.omg.CosNotification.EventType;
import org.omg.CosNotification.StructuredEvent;
import org.omg.CosNotification.StructuredEventHelper;
import org.omg.CosNotification.UnsupportedQoS;
import org.omg.CosNotifyChannelAdmin.AdminLimitExceeded;
import org.omg.CosNotifyChannelAdmin.ClientType;
import org.omg.CosNotifyChannelAdmin.EventChannelFactoryHelper;
import org.omg.CosNotifyChannelAdmin.EventChannelHelper;
import org.omg.CosNotifyChannelAdmin.InterFilterGroupOperator;
import org.omg.CosNotifyChannelAdmin.SequenceProxyPushSupplierHelper;
import org.omg.CosNotifyChannelAdmin.StructuredProxyPullSupplier;
import org.omg.CosNotifyComm.SequencePushConsumerPOA;
import org.omg.CosNotifyFilter.ConstraintExp;
import org.omg.CosNotifyFilter.Filter;
import org.omg.CosNotifyFilter.InvalidConstraint;
import org.omg.CosNotifyFilter.MappingConstraintPair;
import trunkline.support.Await;
import trunkline.support.Broker;

class NotificationServiceTest extends CorbaCase {
    private static final short PRIORITY_ORDER = 2;
    private static final short FIFO_ORDER = 1;
    private static final short PERSISTENT = 1;

    private static ConstraintExp constraint(String text) {
        return new ConstraintExp(new EventType[] {new EventType("Tele*", "*")}, text);
    }

    private Filter filter(String text) throws Exception {
        Filter filter = channel().default_filter_factory().create_filter("EXTENDED_TCL");
        filter.add_constraints(new ConstraintExp[] {constraint(text)});
        return filter;
    }

    private static List<String> drain(StructuredProxyPullSupplier source) throws Exception {
        List<String> names = new ArrayList<>();
        BooleanHolder hasEvent = new BooleanHolder();
        for (var event = source.try_pull_structured_event(hasEvent);
                hasEvent.value;
                event = source.try_pull_structured_event(hasEvent)) {
            names.add(nameOf(event));
        }
        return names;
    }

    @Test
    void theFactoryMakesChannelsWithLimitsAndIds() throws Exception {
        var factory = EventChannelFactoryHelper.narrow(locate(ORB, BROKER, "1.2", "NotifyEventChannelFactory"));
        IntHolder id = new IntHolder();
        var channel = factory.create_channel(properties(), properties("MaxConsumers", 1), id);
        assertTrue(factory.get_event_channel(id.value)._is_equivalent(channel));
        var admin = channel.new_for_consumers(InterFilterGroupOperator.AND_OP, id);
        assertTrue(channel.get_consumeradmin(id.value)._is_equivalent(admin));
        var proxy = structuredSource(admin);
        assertTrue(admin.get_proxy_supplier(admin.pull_suppliers()[0])._is_equivalent(proxy));
        assertThrows(AdminLimitExceeded.class, () -> structuredSource(admin));
        var refusal = assertThrows(UnsupportedQoS.class, () -> channel.set_qos(properties("OrderPolicy", (short) 99)));
        assertEquals("OrderPolicy", refusal.qos_err[0].name);
    }

    @Test
    void anyAndStructuredEventsConvert() throws Exception {
        var channel = channel();
        var structured = structuredSource(channel.default_consumer_admin());
        Recorder plain = new Recorder();
        channel.for_consumers().obtain_push_supplier().connect_push_consumer(plain.reference());
        structuredSink(channel).push_structured_event(event("first", properties()));
        assertEquals("first", nameOf(StructuredEventHelper.extract(Await.next(plain.events))));
        var sink = channel.for_suppliers().obtain_push_consumer();
        sink.connect_push_supplier(null);
        sink.push(any(7));
        assertEquals("first", nameOf(structured.pull_structured_event()));
        StructuredEvent wrapped = structured.pull_structured_event();
        assertEquals("%ANY", wrapped.header.fixed_header.event_type.type_name);
        assertEquals(7, wrapped.remainder_of_body.extract_long());
    }

    @Test
    void filtersOfAdminAndProxyCombine() throws Exception {
        var channel = channel();
        List<StructuredProxyPullSupplier> sources = new ArrayList<>();
        for (var operator : List.of(InterFilterGroupOperator.AND_OP, InterFilterGroupOperator.OR_OP)) {
            var admin = channel.new_for_consumers(operator, new IntHolder());
            admin.add_filter(filter("$level > 2"));
            sources.add(structuredSource(admin));
            sources.get(sources.size() - 1).add_filter(filter("'east' ~ $.filterable_data(site)"));
        }
        var sink = structuredSink(channel);
        sink.push_structured_event(event("neither", properties(), "level", 1, "site", "west"));
        sink.push_structured_event(event("one", properties(), "level", 3, "site", "west"));
        sink.push_structured_event(event("both", properties(), "level", 3, "site", "north-east"));
        assertEquals(List.of("both"), drain(sources.get(0)));
        assertEquals(List.of("one", "both"), drain(sources.get(1)));
        assertThrows(InvalidConstraint.class, () -> filter("$level >"));
    }

    @Test
    void prioritiesOrderAndBoundsDiscard() throws Exception {
        var channel = channel();
        channel.set_qos(properties("OrderPolicy", PRIORITY_ORDER));
        var ordered = structuredSource(channel.default_consumer_admin());
        var mapped = structuredSource(channel.default_consumer_admin());
        var mapping = channel.default_filter_factory().create_mapping_filter("EXTENDED_TCL", any((short) 0));
        mapping.add_mapping_constraints(new MappingConstraintPair[] {
            new MappingConstraintPair(constraint("$event_name == 'c'"), any((short) 9))
        });
        mapped.priority_filter(mapping);
        var bounded = structuredSource(channel.default_consumer_admin());
        bounded.set_qos(properties("OrderPolicy", FIFO_ORDER, "DiscardPolicy", FIFO_ORDER, "MaxEventsPerConsumer", 2));
        var sink = structuredSink(channel);
        sink.push_structured_event(event("a", properties("Priority", (short) 1)));
        sink.push_structured_event(event("b", properties("Priority", (short) 5)));
        sink.push_structured_event(event("c", properties("Priority", (short) 1)));
        assertEquals(List.of("b", "a", "c"), drain(ordered));
        assertEquals("c", drain(mapped).get(0));
        assertEquals(List.of("b", "c"), drain(bounded));
    }

    @Test
    void batchesWaitForAResumeAndOffersAreTold() throws Exception {
        BlockingQueue<List<String>> calls = new LinkedBlockingQueue<>();
        var channel = channel();
        var proxy = SequenceProxyPushSupplierHelper.narrow(channel.default_consumer_admin()
                .obtain_notification_push_supplier(ClientType.SEQUENCE_EVENT, new IntHolder()));
        proxy.set_qos(properties("MaximumBatchSize", 2, "PacingInterval", 500_000L));
        proxy.connect_sequence_push_consumer(new SequencePushConsumerPOA() {
            @Override
            public void push_structured_events(StructuredEvent[] events) {
                calls.add(Arrays.stream(events).map(CorbaCase::nameOf).toList());
            }

            @Override
            public void offer_change(EventType[] added, EventType[] removed) {
                calls.add(List.of(added[0].type_name));
            }

            @Override
            public void disconnect_sequence_push_consumer() {}
        }._this(ORB));
        var sink = structuredSink(channel);
        sink.offer_change(new EventType[] {new EventType("Telecom", "Alarm")}, new EventType[0]);
        assertEquals(List.of("Alarm"), Await.next(calls));
        proxy.suspend_connection();
        for (String each : List.of("a", "b", "c")) {
            sink.push_structured_event(event(each, properties()));
        }
        proxy.resume_connection();
        assertEquals(List.of(List.of("a", "b"), List.of("c")), List.of(Await.next(calls), Await.next(calls)));
    }

    @Test
    void persistentEventsAndReferencesSurviveAKill() throws Exception {
        try (Broker broker = newBroker("")) {
            var channel = EventChannelHelper.narrow(locate(ORB, broker, "1.2", name));
            channel.set_qos(properties("EventReliability", PERSISTENT, "ConnectionReliability", PERSISTENT));
            var source = structuredSource(channel.default_consumer_admin());
            var sink = structuredSink(channel);
            sink.push_structured_event(event("before", properties()));
            broker.restart(Broker.Stop.SIGKILL);
            sink.push_structured_event(event("after", properties()));
            var names = new String[] {nameOf(source.pull_structured_event()), nameOf(source.pull_structured_event())};
            assertArrayEquals(new String[] {"before", "after"}, names);
        }
    }

    @Test
    void aChannelIsATopic() throws Exception {
        var source = structuredSource(channel().default_consumer_admin());
        try (Socket stomp = new Socket(BROKER.address(), Broker.STOMP_PORT)) {
            var lines = new BufferedReader(new InputStreamReader(stomp.getInputStream(), StandardCharsets.UTF_8));
            String destination = "destination:/topic/corba." + name;
            stomp.getOutputStream().write(("CONNECT\naccept-version:1.2\n\n\0SUBSCRIBE\nid:1\nselector:level = 3\n"
                    + destination + "\n\n\0SEND\nsite:east\n" + destination + "\n\nhello\0")
                    .getBytes(StandardCharsets.UTF_8));
            StructuredEvent received = source.pull_structured_event();
            assertEquals("hello", received.remainder_of_body.extract_string());
            assertTrue(Arrays.stream(received.filterable_data).anyMatch(field -> field.name.equals("site")));
            structuredSink(channel()).push_structured_event(event("up", properties(), "level", 3));
            assertTrue(lines.lines().anyMatch("level:3"::equals));
        }
    }
}
