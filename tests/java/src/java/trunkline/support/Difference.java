package trunkline.support;

/** Every point on which these suites expect Trunkline to differ from ActiveMQ. */
public enum Difference {
    /** Trunkline exits with 0 after SIGTERM; ActiveMQ's JVM exits with 143. */
    EXIT_STATUS_AFTER_SIGTERM,
    /** Trunkline keeps redelivered flags and counts across a restart; ActiveMQ presents the messages as new. */
    REDELIVERY_SURVIVES_RESTART,
    /**
     * On close Trunkline flags all that was delivered. ActiveMQ flags nothing for a consumer unless it still holds
     * the very last message that its session delivered.
     */
    EVERY_DELIVERY_IS_FLAGGED_ON_CLOSE,
    /** Trunkline returns messages to the front; with priority on, ActiveMQ puts them behind those it has paged in. */
    RETURNED_MESSAGES_GO_FIRST,
    /** Trunkline keeps a producer's order across delivery modes; ActiveMQ keeps it within each mode. */
    ORDER_SPANS_DELIVERY_MODES,
    /** Trunkline converts characters beyond U+FFFF between JMS and STOMP; ActiveMQ 5.17 garbles them. */
    ALL_OF_UNICODE_CROSSES_PROTOCOLS,
    /** A selective consumer searches all of a Trunkline queue; ActiveMQ looks at the first 200 messages. */
    SELECTORS_SEE_THE_WHOLE_QUEUE,
    /** Trunkline sends a ConnectionError before it closes on a bad frame; ActiveMQ only closes. */
    ERROR_BEFORE_CLOSE,
    /** A message that no route takes stays where it was sent; ActiveMQ drops it. */
    UNROUTED_MESSAGES_STAY,
    /** Trunkline stores retained and recoverable messages; ActiveMQ holds them in memory. */
    RECOVERY_SURVIVES_RESTART,
    /** Trunkline delivers other groups past any backlog of a busy one; ActiveMQ looks at the first 200 messages. */
    BUSY_GROUP_BLOCKS_NO_OTHER,
    /** Trunkline stores a scheduled send when its XA branch is prepared; ActiveMQ, only when it is committed. */
    PREPARED_SCHEDULE_SURVIVES_RESTART,
    /** A job's id is that of the message that was sent; ActiveMQ makes up another, which only browsing reveals. */
    JOB_ID_IS_THE_MESSAGE_ID,
    /** Any connection may prepare a branch, as XA allows; ActiveMQ answers XAER_RMFAIL unless it worked in it. */
    ANY_CONNECTION_MAY_PREPARE,
    /** Trunkline refuses to forget a prepared branch, as XA says; ActiveMQ rolls it back, whatever the decision was. */
    FORGET_KEEPS_A_PREPARED_BRANCH,
    /** Trunkline announces a queue's stalled consumer; ActiveMQ announces only a topic's. */
    SLOW_QUEUE_CONSUMER_IS_ANNOUNCED,
    /**
     * Over UDP Trunkline paces itself, and tells apart the fragments of several threads. ActiveMQ sends as fast as it
     * can, and joins fragments as they come.
     */
    UDP_IS_PACED_AND_REPAIRED,
    /** Over HTTP, ActiveMQ lists prepared branches in an array whose class its own client refuses. */
    XA_RECOVERS_OVER_HTTP,
    /** Over HTTP, ActiveMQ 5 sends exceptions of javax's classes, which a client of 6 cannot read. */
    HTTP_SERVES_BOTH_GENERATIONS,
    /** ActiveMQ has no limits by count, conversions, filters on content, exactly-once delivery or recovery by key. */
    FEATURES_BEYOND_ACTIVEMQ;

    /** Returns the value for the broker under test. */
    public <T> T choose(T trunkline, T activeMq) {
        return Broker.isActiveMq() ? activeMq : trunkline;
    }

    /** Whether the broker under test is held to Trunkline's behaviour. */
    public boolean applies() {
        return choose(true, false);
    }
}
