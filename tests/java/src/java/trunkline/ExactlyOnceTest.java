package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.message;

import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.XASession;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Branch;
import trunkline.support.Broker;
import trunkline.support.Broker.Stop;
import trunkline.support.ExtensionCase;

/** Resends that an application marks with an id of its own. */
class ExactlyOnceTest extends ExtensionCase {
    @Override
    protected Broker newBroker() throws Exception {
        return Broker.configured("""
                [[policy]]
                match = "once.>"
                delivery = "exactly-once"

                [[policy]]
                match = "once.correlated.>"
                delivery = "exactly-once"
                duplicate_id = "JMSCorrelationID"
                """);
    }

    @Test
    void resendIsDroppedEvenAfterConsumptionAndACrash() throws Exception {
        Queue queue = queue("once");
        send(queue, "original", id("a"));
        send(queue, "resent", id("a"));
        send(queue, "unmarked", "unmarked");
        Session session = session(SESSION_TRANSACTED);
        assertEquals(List.of("original", "unmarked", "unmarked"), remaining(session.createConsumer(queue), queue));
        session.commit();

        restart(Stop.SIGKILL);
        send(queue, "resent", id("a"));
        send(queue, "another", id("b"));
        assertHolds(queue, "another");
    }

    @Test
    void correlationIdCanBeTheId() throws Exception {
        Queue queue = queue("once.correlated");
        send(queue, "original", Map.of("JMSCorrelationID", "a"));
        send(queue, "resent", Map.of("JMSCorrelationID", "a"));
        send(queue, "another", Map.of("JMSCorrelationID", "b"));
        assertHolds(queue, "original", "another");
    }

    @Test
    void onlyACommitUsesAnIdUp() throws Exception {
        Queue queue = queue("once");
        Session session = session(SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        producer.send(message(session, "rolled back", id("a")));
        session.rollback();
        producer.send(message(session, "committed", id("a")));
        producer.send(message(session, "same transaction", id("a")));
        session.commit();
        producer.send(message(session, "next transaction", id("a")));
        producer.send(message(session, "another", id("b")));
        session.commit();
        assertHolds(queue, "committed", "another");
    }

    @ParameterizedTest(name = "commit {0}")
    @ValueSource(booleans = {false, true})
    void recoveredXaBranchUsesAnIdUpOnlyIfItCommits(boolean commit) throws Exception {
        Queue queue = queue("once");
        XASession session = xaSession();
        Message message = message(session, "prepared", id("a"));
        Branch branch = Branch.run(session, () -> session.createProducer(queue).send(message)).prepare();
        restart(Stop.SIGKILL);
        branch.through(xaSession()).settle(commit);
        send(queue, "resent", id("a"));
        assertHolds(queue, commit ? "prepared" : "resent");
    }

    private static Map<String, String> id(String id) {
        return Map.of("AMQ_DUPLICATE_ID", id);
    }
}
