import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.apache.activemq.RedeliveryPolicy;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.TransportConnector;
import org.apache.activemq.broker.region.DestinationInterceptor;
import org.apache.activemq.broker.region.policy.DeadLetterStrategy;
import org.apache.activemq.broker.region.policy.DiscardingDeadLetterStrategy;
import org.apache.activemq.broker.region.policy.FixedCountSubscriptionRecoveryPolicy;
import org.apache.activemq.broker.region.policy.IndividualDeadLetterStrategy;
import org.apache.activemq.broker.region.policy.LastImageSubscriptionRecoveryPolicy;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.broker.region.policy.RedeliveryPolicyMap;
import org.apache.activemq.broker.region.policy.SharedDeadLetterStrategy;
import org.apache.activemq.broker.region.policy.TimedSubscriptionRecoveryPolicy;
import org.apache.activemq.broker.region.policy.VMPendingQueueMessageStoragePolicy;
import org.apache.activemq.broker.region.virtual.CompositeDestination;
import org.apache.activemq.broker.region.virtual.CompositeQueue;
import org.apache.activemq.broker.region.virtual.CompositeTopic;
import org.apache.activemq.broker.region.virtual.FilteredDestination;
import org.apache.activemq.broker.region.virtual.VirtualDestination;
import org.apache.activemq.broker.region.virtual.VirtualDestinationInterceptor;
import org.apache.activemq.broker.region.virtual.VirtualTopic;
import org.apache.activemq.broker.util.RedeliveryPlugin;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.network.NetworkConnector;
import org.apache.activemq.plugin.StatisticsBrokerPlugin;
import org.apache.activemq.security.AuthenticationUser;
import org.apache.activemq.security.SimpleAuthenticationPlugin;
import org.apache.activemq.store.jdbc.JDBCPersistenceAdapter;
import org.apache.activemq.util.IntrospectionSupport;

/** ActiveMQ with its defaults (KahaDB, synced), plus what Trunkline has on by default: priority and the scheduler. */
final class ActiveMqPeer {
    /** The 100 MiB that the activemq.xml of a stock installation sets. */
    private static final String STOCK_FRAME_LIMIT = "?wireFormat.maxFrameSize=104857600";

    private ActiveMqPeer() {}

    /** Takes the data directory, the address to listen on and perhaps --policies, and serves until it is signalled. */
    public static void main(String[] arguments) throws Exception {
        String host = arguments[1].contains(":") ? "[" + arguments[1] + "]" : arguments[1];
        BrokerService service = new BrokerService();
        service.setDataDirectory(arguments[0]);
        // The statistics plugin, which comes with the policies, reads consumers from their beans.
        service.setUseJmx(arguments.length > 2);
        service.getManagementContext().setCreateConnector(false);
        service.setAdvisorySupport(true);
        service.setSchedulerSupport(true);
        service.setDestinationPolicy(priorityEverywhere());
        if (arguments.length > 2) {
            addPolicies(service);
            addDeadLetterPolicies(service);
            addPlugins(service);
            addRoutes(service);
        }
        if (System.getProperty("jdbc") != null) {
            service.setPersistenceAdapter(jdbcStore(System.getProperty("jdbc")));
        }
        service.setBrokerName(System.getenv().getOrDefault("ACTIVEMQ_NAME", BrokerService.DEFAULT_BROKER_NAME));
        addLogin(service, System.getenv("ACTIVEMQ_LOGIN"));
        service.start();

        for (String uri : System.getenv().getOrDefault("ACTIVEMQ_CONNECTORS", "").split(" ")) {
            if (!uri.isEmpty()) {
                service.startTransportConnector(service.addConnector(uri.replace("HOST", host)));
            }
        }
        // A connector binds its port when it is added. Adding them to a running broker makes an open port mean
        // "recovered and serving", and callers wait for 61616, so that one goes last.
        for (String uri : new String[] {"stomp://" + host + ":61613", "tcp://" + host + ":61616"}) {
            TransportConnector connector = service.addConnector(uri + STOCK_FRAME_LIMIT);
            String discovery = System.getenv("ACTIVEMQ_DISCOVERY");
            if (discovery != null && uri.startsWith("tcp")) {
                connector.setDiscoveryUri(new URI(discovery));
            }
            service.startTransportConnector(connector);
        }
        for (String line : System.getenv().getOrDefault("ACTIVEMQ_NETWORK", "").lines().toList()) {
            startNetworkConnector(service, List.of(line.split(" ")));
        }
        service.waitUntilStopped();
    }

    /** The pool is found by name, since only this use needs it installed. It has a connection for every producer. */
    private static JDBCPersistenceAdapter jdbcStore(String url) throws ReflectiveOperationException {
        Properties pool = new Properties();
        pool.setProperty("url", url);
        pool.setProperty("maxTotal", "40");
        pool.setProperty("maxIdle", "40");
        pool.setProperty("testOnBorrow", "false");
        JDBCPersistenceAdapter store = new JDBCPersistenceAdapter();
        store.setDataSource((DataSource) Class.forName("org.apache.commons.dbcp2.BasicDataSourceFactory")
                .getMethod("createDataSource", Properties.class).invoke(null, pool));
        return store;
    }

    private static void addLogin(BrokerService service, String login) {
        if (login != null) {
            String[] parts = login.split(":", 2);
            SimpleAuthenticationPlugin plugin =
                    new SimpleAuthenticationPlugin(List.of(new AuthenticationUser(parts[0], parts[1], "users")));
            plugin.setAnonymousAccessAllowed(true);
            service.setPlugins(new BrokerPlugin[] {plugin});
        }
    }

    private static void startNetworkConnector(BrokerService service, List<String> words) throws Exception {
        NetworkConnector connector = service.addNetworkConnector(words.get(0));
        Map<String, Object> attributes = new HashMap<>();
        words.stream().skip(1).map(word -> word.split("=", 2)).forEach(pair -> attributes.put(pair[0], pair[1]));
        IntrospectionSupport.setProperties(connector, attributes);
        if (!attributes.isEmpty()) {
            throw new IllegalArgumentException("a network connector has no " + attributes.keySet());
        }
        connector.setBrokerName(service.getBrokerName());
        connector.setBrokerURL(service.getTransportConnectorByScheme("tcp").getPublishableConnectString());
        connector.setDurableDestinations(service.getBroker().getDurableDestinations());
        connector.start();
    }

    private static PolicyMap priorityEverywhere() {
        PolicyMap map = new PolicyMap();
        map.setDefaultEntry(new PolicyEntry());
        map.getDefaultEntry().setPrioritizedMessages(true);
        return map;
    }

    private static void addPolicies(BrokerService service) {
        policy(service, "exclusive.>", entry -> entry.setAllConsumersExclusiveByDefault(true));
        policy(service, "slow.>", entry -> entry.setAdvisoryForSlowConsumers(true));
        policy(service, "full.>", entry -> {
            entry.setMemoryLimit(64_000);
            entry.setAdvisoryWhenFull(true);
            // With any other cursor, messages leave memory and the queue never fills.
            entry.setPendingQueuePolicy(new VMPendingQueueMessageStoragePolicy());
        });

        FixedCountSubscriptionRecoveryPolicy count = new FixedCountSubscriptionRecoveryPolicy();
        count.setMaximumSize(3);
        policy(service, "recover.count.>", entry -> entry.setSubscriptionRecoveryPolicy(count));
        TimedSubscriptionRecoveryPolicy age = new TimedSubscriptionRecoveryPolicy();
        age.setRecoverDuration(3000);
        policy(service, "recover.age.>", entry -> entry.setSubscriptionRecoveryPolicy(age));
        LastImageSubscriptionRecoveryPolicy last = new LastImageSubscriptionRecoveryPolicy();
        policy(service, "recover.last.>", entry -> entry.setSubscriptionRecoveryPolicy(last));

        service.setSchedulePeriodForDestinationPurge(200);
        policy(service, "idle.>", entry -> {
            entry.setGcInactiveDestinations(true);
            entry.setInactiveTimeoutBeforeGC(1000);
        });
        // ActiveMQ has this only for the whole broker.
        service.setOfflineDurableSubscriberTaskSchedule(200);
        service.setOfflineDurableSubscriberTimeout(1000);
    }

    private static void addDeadLetterPolicies(BrokerService service) {
        deadLetters(service, "dead.own.>", new IndividualDeadLetterStrategy());
        deadLetters(service, "retry.>", new IndividualDeadLetterStrategy());
        deadLetters(service, "dead.discard.>", new DiscardingDeadLetterStrategy());
        IndividualDeadLetterStrategy prefixed = new IndividualDeadLetterStrategy();
        prefixed.setQueuePrefix("DLQ.");
        deadLetters(service, "dead.prefixed.>", prefixed);
        SharedDeadLetterStrategy named = new SharedDeadLetterStrategy();
        named.setDeadLetterQueue(new ActiveMQQueue("Rejects"));
        deadLetters(service, "dead.named.>", named);
        IndividualDeadLetterStrategy inverted = new IndividualDeadLetterStrategy();
        inverted.setProcessExpired(false);
        inverted.setProcessNonPersistent(true);
        deadLetters(service, "dead.inverted.>", inverted);
    }

    private static void addPlugins(BrokerService service) {
        RedeliveryPolicy policy = new RedeliveryPolicy();
        policy.setMaximumRedeliveries(2);
        policy.setInitialRedeliveryDelay(1000);
        policy.setUseExponentialBackOff(true);
        policy.setBackOffMultiplier(2);
        RedeliveryPolicyMap map = new RedeliveryPolicyMap();
        map.put(new ActiveMQQueue("retry.>"), policy);
        RedeliveryPlugin plugin = new RedeliveryPlugin();
        plugin.setRedeliveryPolicyMap(map);
        service.setPlugins(new BrokerPlugin[] {plugin, new StatisticsBrokerPlugin()});
    }

    private static void addRoutes(BrokerService service) throws Exception {
        VirtualTopic events = new VirtualTopic();
        events.setName("events.>");
        events.setPrefix("Worker.*.");
        CompositeDestination tap = route(new CompositeTopic(), "tap.in", new ActiveMQQueue("tap.copy"));
        tap.setForwardOnly(false);
        VirtualDestinationInterceptor interceptor = new VirtualDestinationInterceptor();
        interceptor.setVirtualDestinations(new VirtualDestination[] {
            events,
            tap,
            route(new CompositeQueue(), "fan.in", new ActiveMQQueue("fan.a"), new ActiveMQQueue("fan.b"),
                    new ActiveMQTopic("fan.news")),
            route(new CompositeQueue(), "sort.in", filtered("sort.eu", "region = 'EU'"),
                    filtered("sort.big", "size > 9"))
        });
        service.setDestinationInterceptors(new DestinationInterceptor[] {interceptor});
    }

    private static CompositeDestination route(CompositeDestination route, String from, Object... to) {
        route.setName(from);
        route.setForwardTo(List.of(to));
        return route;
    }

    private static FilteredDestination filtered(String queue, String selector) throws Exception {
        FilteredDestination target = new FilteredDestination();
        target.setQueue(queue);
        target.setSelector(selector);
        return target;
    }

    private static void deadLetters(BrokerService service, String pattern, DeadLetterStrategy strategy) {
        policy(service, pattern, entry -> entry.setDeadLetterStrategy(strategy));
    }

    /** Sets a policy for the queues and the topics that match. It replaces the default entry, so it repeats that. */
    private static void policy(BrokerService service, String pattern, Consumer<PolicyEntry> settings) {
        for (ActiveMQDestination destination : List.of(new ActiveMQQueue(pattern), new ActiveMQTopic(pattern))) {
            PolicyEntry entry = new PolicyEntry();
            entry.setDestination(destination);
            entry.setPrioritizedMessages(true);
            entry.setExpireMessagesPeriod(200);
            settings.accept(entry);
            service.getDestinationPolicy().put(destination, entry);
        }
    }
}
