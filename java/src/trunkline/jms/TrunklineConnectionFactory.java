package trunkline.jms;

import jakarta.jms.Connection;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.QueueConnection;
import jakarta.jms.QueueConnectionFactory;
import jakarta.jms.TopicConnection;
import jakarta.jms.TopicConnectionFactory;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Makes connections through Trunkline's Rust client. With {@code dds://0} they need no broker.
 *
 * <p>The URL may also be {@code vm://NAME}, {@code tcp://}, {@code ssl://}, {@code failover:(...)} or
 * {@code discovery:dds://DOMAIN}. A connection keeps the settings that the factory had when it made it.
 */
public final class TrunklineConnectionFactory implements QueueConnectionFactory, TopicConnectionFactory, Serializable {
    private static final long serialVersionUID = 1;

    private String url;
    private String userName;
    private String password;
    private String clientID;
    private int prefetch = 1000;
    private int maximumRedeliveries = 6;
    private long redeliveryDelayMs;
    private long drainTimeoutMs;
    private boolean alwaysSyncSend;
    private String[] trustedPackages = TrustedPackages.defaults().toArray(String[]::new);

    /** For DDS domain 0. */
    public TrunklineConnectionFactory() {
        this("dds://0");
    }

    public TrunklineConnectionFactory(String url) {
        this.url = url;
    }

    public TrunklineConnectionFactory(String userName, String password, String url) {
        this(url);
        this.userName = userName;
        this.password = password;
    }

    public String getUrl() {
        return url;
    }

    /** Sets what the connections reach. */
    public void setUrl(String url) {
        this.url = url;
    }

    public String getUserName() {
        return userName;
    }

    /** Sets the login of connections that are made without one. */
    public void setUserName(String userName) {
        this.userName = userName;
    }

    public String getPassword() {
        return password;
    }

    /** Trunkline also takes a JSON Web Token as the password. */
    public void setPassword(String password) {
        this.password = password;
    }

    public String getClientID() {
        return clientID;
    }

    /** Sets the client id, which a connection then cannot change. */
    public void setClientID(String clientID) {
        this.clientID = clientID;
    }

    public int getPrefetch() {
        return prefetch;
    }

    /** Sets how many messages a consumer is sent ahead; 1,000 by default. With 0, each is fetched on demand. */
    public void setPrefetch(int prefetch) {
        this.prefetch = prefetch;
    }

    public int getMaximumRedeliveries() {
        return maximumRedeliveries;
    }

    /** Sets how often a message comes again before it is given up; 6 by default, and -1 for no limit. */
    public void setMaximumRedeliveries(int maximumRedeliveries) {
        this.maximumRedeliveries = maximumRedeliveries;
    }

    public long getRedeliveryDelay() {
        return redeliveryDelayMs;
    }

    /** Sets a consumer's pause before such a redelivery, in milliseconds; none by default. */
    public void setRedeliveryDelay(long redeliveryDelayMs) {
        this.redeliveryDelayMs = redeliveryDelayMs;
    }

    public long getDrainTimeout() {
        return drainTimeoutMs;
    }

    /** Sets how many milliseconds closing waits for a consumer of what a {@code dds://} sender holds. */
    public void setDrainTimeout(long drainTimeoutMs) {
        this.drainTimeoutMs = drainTimeoutMs;
    }

    public boolean isAlwaysSyncSend() {
        return alwaysSyncSend;
    }

    /** Makes a non-persistent send wait for its confirmation too. */
    public void setAlwaysSyncSend(boolean alwaysSyncSend) {
        this.alwaysSyncSend = alwaysSyncSend;
    }

    public List<String> getTrustedPackages() {
        return List.of(trustedPackages);
    }

    /** Sets the packages, with those inside them, whose classes a received ObjectMessage may hold; {@code *} is all. */
    public void setTrustedPackages(List<String> packages) {
        trustedPackages = packages.toArray(String[]::new);
    }

    /** Lets any sender choose which classes are deserialised here, or goes back to the default. */
    public void setTrustAllPackages(boolean trustsAll) {
        setTrustedPackages(trustsAll ? TrustedPackages.ALL.names() : TrustedPackages.defaults());
    }

    @Override
    public Connection createConnection() throws JMSException {
        return createConnection(userName, password);
    }

    @Override
    public Connection createConnection(String user, String secret) throws JMSException {
        return new JmsConnection(this, user, secret, Style.UNIFIED);
    }

    @Override
    public QueueConnection createQueueConnection() throws JMSException {
        return createQueueConnection(userName, password);
    }

    @Override
    public QueueConnection createQueueConnection(String user, String secret) throws JMSException {
        return new JmsConnection(this, user, secret, Style.QUEUES);
    }

    @Override
    public TopicConnection createTopicConnection() throws JMSException {
        return createTopicConnection(userName, password);
    }

    @Override
    public TopicConnection createTopicConnection(String user, String secret) throws JMSException {
        return new JmsConnection(this, user, secret, Style.TOPICS);
    }

    @Override
    public JMSContext createContext() {
        return createContext(userName, password);
    }

    @Override
    public JMSContext createContext(int mode) {
        return createContext(userName, password, mode);
    }

    @Override
    public JMSContext createContext(String user, String secret) {
        return createContext(user, secret, JMSContext.AUTO_ACKNOWLEDGE);
    }

    @Override
    public JMSContext createContext(String user, String secret, int mode) {
        return Failures.get(() -> {
            SessionCore.checkMode(mode);
            return new SimpleContext(new JmsConnection(this, user, secret, Style.UNIFIED), new AtomicInteger(), mode);
        });
    }
}
