import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;

/** ActiveMQ with its defaults (KahaDB, synced), plus what Trunkline has on by default: priority and the scheduler. */
final class ActiveMqPeer {
    /** The 100 MiB that the activemq.xml of a stock installation sets. */
    private static final String STOCK_FRAME_LIMIT = "?wireFormat.maxFrameSize=104857600";

    private ActiveMqPeer() {}

    /** Takes the data directory and the address to listen on, and serves until the process is signalled. */
    public static void main(String[] arguments) throws Exception {
        String host = arguments[1].contains(":") ? "[" + arguments[1] + "]" : arguments[1];
        BrokerService service = new BrokerService();
        service.setDataDirectory(arguments[0]);
        service.setUseJmx(false);
        service.setAdvisorySupport(true);
        service.setSchedulerSupport(true);
        service.setDestinationPolicy(priorityEverywhere());
        service.start();

        // A connector binds its port when it is added. Adding them to a running broker makes an open port mean
        // "recovered and serving", and callers wait for 61616, so that one goes last.
        for (String uri : new String[] {"stomp://" + host + ":61613", "tcp://" + host + ":61616"}) {
            service.startTransportConnector(service.addConnector(uri + STOCK_FRAME_LIMIT));
        }
        service.waitUntilStopped();
    }

    private static PolicyMap priorityEverywhere() {
        PolicyMap map = new PolicyMap();
        map.setDefaultEntry(new PolicyEntry());
        map.getDefaultEntry().setPrioritizedMessages(true);
        return map;
    }
}
