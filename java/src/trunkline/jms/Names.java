package trunkline.jms;

import jakarta.jms.JMSException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Hashtable;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import javax.naming.Binding;
import javax.naming.ConfigurationException;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.Name;
import javax.naming.NameClassPair;
import javax.naming.NameNotFoundException;
import javax.naming.NamingEnumeration;
import javax.naming.NamingException;
import javax.naming.NotContextException;
import javax.naming.OperationNotSupportedException;

/** A flat, read-only context. {@link InitialContext} passes all that is not overridden to a method that refuses it. */
final class Names extends InitialContext {
    private static final String FACTORY_NAMES = "ConnectionFactory,QueueConnectionFactory,TopicConnectionFactory";
    private static final long LOOKUP_TIMEOUT_MS = 3000;
    private static final long POLL_MS = 20;
    private static final Map<String, Function<String, Object>> DYNAMIC =
            Map.of("dynamicQueues/", TrunklineQueue::new, "dynamicTopics/", TrunklineTopic::new);

    private final Hashtable<?, ?> environment;
    private final String url;
    private final long timeoutMs;
    private final Map<String, Object> configured = new TreeMap<>();

    Names(Hashtable<?, ?> environment) throws NamingException {
        super(true);
        this.environment = environment;
        url = setting(PROVIDER_URL, "dds://0");
        timeoutMs = number("trunkline.lookupTimeout", LOOKUP_TIMEOUT_MS);
        for (String name : setting("connectionFactoryNames", FACTORY_NAMES).split(",")) {
            configured.put(name.trim(), factory(url));
        }
        environment.forEach((key, value) -> {
            String[] parts = key.toString().split("\\.", 2);
            if (parts.length == 2 && parts[0].equals("queue")) {
                configured.put(parts[1], new TrunklineQueue(value.toString()));
            } else if (parts.length == 2 && parts[0].equals("topic")) {
                configured.put(parts[1], new TrunklineTopic(value.toString()));
            }
        });
    }

    private String setting(String name, String fallback) {
        Object value = environment.get(name);
        return value == null ? fallback : value.toString().trim();
    }

    private int number(String name, long fallback) throws ConfigurationException {
        String text = setting(name, String.valueOf(fallback));
        if (!text.matches("-1|\\d{1,9}")) {
            throw new ConfigurationException(name + " must be a whole number, not " + text);
        }
        return Integer.parseInt(text);
    }

    private TrunklineConnectionFactory factory(String target) throws ConfigurationException {
        TrunklineConnectionFactory factory = new TrunklineConnectionFactory(
                setting(SECURITY_PRINCIPAL, null), setting(SECURITY_CREDENTIALS, null), target);
        factory.setClientID(setting("clientID", null));
        factory.setPrefetch(number("prefetch", factory.getPrefetch()));
        factory.setMaximumRedeliveries(number("maximumRedeliveries", factory.getMaximumRedeliveries()));
        factory.setRedeliveryDelay(number("redeliveryDelay", factory.getRedeliveryDelay()));
        factory.setDrainTimeout(number("drainTimeout", factory.getDrainTimeout()));
        String isSync = setting("alwaysSyncSend", "false");
        if (!isSync.matches("(?i)true|false")) {
            throw new ConfigurationException("alwaysSyncSend must be true or false, not " + isSync);
        }
        factory.setAlwaysSyncSend(Boolean.parseBoolean(isSync));
        String packages = setting("trustedPackages", String.join(",", factory.getTrustedPackages()));
        factory.setTrustedPackages(List.of(packages.split("\\s*,\\s*")));
        return factory;
    }

    private boolean hasDomain() {
        return url.matches("(?is)(dds|discovery):.*");
    }

    /** It follows a failover, and keeps the provider URL's options, those of TLS among them. */
    private String urlOf(String broker) {
        String kept = url.replaceAll("(?i)(?<=[?&])\\s*(data|lease|broker)\\s*=[^&)]*", "");
        String name = URLEncoder.encode(broker, StandardCharsets.UTF_8).replace("+", "%20");
        return kept.replaceFirst("(?i)^dds:", "discovery:dds:") + (kept.contains("?") ? "&" : "?") + "broker=" + name;
    }

    /** Anybody can announce, so nothing that is announced takes the place of what is configured. */
    private Map<String, Object> bindings() throws NamingException {
        Map<String, Object> all = new TreeMap<>(configured);
        try {
            for (Announcements.Broker broker : hasDomain() ? Announcements.of(url) : List.<Announcements.Broker>of()) {
                if (!broker.urls().isEmpty()) {
                    all.putIfAbsent("brokers/" + broker.name(), factory(urlOf(broker.name())));
                }
                broker.queues().forEach(name -> add(all, new TrunklineQueue(name), ".queue"));
                broker.topics().forEach(name -> add(all, new TrunklineTopic(name), ".topic"));
            }
        } catch (JMSException failure) {
            NamingException refusal = new NamingException("cannot read the announcements: " + failure.getMessage());
            refusal.setRootCause(failure);
            throw refusal;
        }
        return all;
    }

    /** It is named as `trunkline jndi` names it. */
    private static void add(Map<String, Object> all, Address destination, String suffix) {
        if (!all.computeIfAbsent(destination.name, name -> destination).equals(destination)) {
            all.putIfAbsent(destination.name + suffix, destination);
        }
    }

    @Override
    public Object lookup(String name) throws NamingException {
        for (Map.Entry<String, Function<String, Object>> kind : DYNAMIC.entrySet()) {
            if (name.startsWith(kind.getKey())) {
                return kind.getValue().apply(name.substring(kind.getKey().length()));
            }
        }
        if (name.isEmpty() || configured.containsKey(name)) {
            return configured.getOrDefault(name, this);
        }
        long startNs = System.nanoTime();
        Object found = bindings().get(name);
        try {
            while (found == null && hasDomain() && System.nanoTime() - startNs < timeoutMs * 1_000_000) {
                Thread.sleep(POLL_MS);
                found = bindings().get(name);
            }
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
        if (found == null) {
            throw new NameNotFoundException(name + " is not configured, and no broker at " + url
                    + " announces it; dynamicQueues/NAME and dynamicTopics/NAME need no broker");
        }
        return found;
    }

    @Override
    public Object lookup(Name name) throws NamingException {
        return lookup(name.toString());
    }

    @Override
    public NamingEnumeration<Binding> listBindings(String name) throws NamingException {
        return new Listing<>(entries(name).stream()
                .map(entry -> new Binding(entry.getKey(), entry.getValue()))
                .iterator());
    }

    @Override
    public NamingEnumeration<Binding> listBindings(Name name) throws NamingException {
        return listBindings(name.toString());
    }

    @Override
    public NamingEnumeration<NameClassPair> list(String name) throws NamingException {
        return new Listing<>(entries(name).stream()
                .map(entry -> new NameClassPair(entry.getKey(), entry.getValue().getClass().getName()))
                .iterator());
    }

    @Override
    public NamingEnumeration<NameClassPair> list(Name name) throws NamingException {
        return list(name.toString());
    }

    private List<Map.Entry<String, Object>> entries(String name) throws NamingException {
        if (!name.isEmpty()) {
            throw new NotContextException("only the root, \"\", can be listed");
        }
        return List.copyOf(bindings().entrySet());
    }

    @Override
    public Hashtable<?, ?> getEnvironment() {
        return new Hashtable<>(environment);
    }

    @Override
    public String getNameInNamespace() {
        return "";
    }

    @Override
    protected Context getDefaultInitCtx() throws NamingException {
        throw new OperationNotSupportedException("Trunkline's context can only be looked up and listed");
    }

    private record Listing<T>(Iterator<T> items) implements NamingEnumeration<T> {
        @Override
        public boolean hasMore() {
            return items.hasNext();
        }

        @Override
        public boolean hasMoreElements() {
            return hasMore();
        }

        @Override
        public T next() {
            return items.next();
        }

        @Override
        public T nextElement() {
            return next();
        }

        @Override
        public void close() {
            // It is a copy, which holds nothing.
        }
    }
}
