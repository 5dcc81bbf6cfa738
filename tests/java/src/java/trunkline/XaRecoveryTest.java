package trunkline;

import static jakarta.jms.DeliveryMode.PERSISTENT;
import static javax.transaction.xa.XAResource.TMNOFLAGS;
import static javax.transaction.xa.XAResource.TMSUCCESS;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.message;
import static trunkline.support.Messages.noise;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import jakarta.jms.XASession;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.transaction.xa.Xid;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Branch;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;
import trunkline.support.Difference;

/** Prepared branches that outlive their connection or the broker. */
class XaRecoveryTest extends DedicatedBrokerCase {
    @ParameterizedTest(name = "{0}, commit {1}")
    @CsvSource({"close, true", "close, false", "SIGKILL, true", "SIGKILL, false", "SIGTERM, true"})
    void preparedBranchHidesItsMessagesUntilItIsSettled(String loss, boolean commit) throws Exception {
        Queue in = queue();
        Queue out = queue();
        send(in, "request", "untouched");
        XASession session = xaSession();
        Branch branch = Branch.run(session, () -> {
            expect(session.createConsumer(in), "request");
            produce(session, out, "reply");
        }).prepare();
        if (loss.equals("close")) {
            connectionOf(session).close();
        } else {
            restart(Stop.valueOf(loss));
        }

        assertHolds(in, "untouched");
        assertHolds(out);
        settle(branch, commit);
        assertEquals(commit ? List.of() : List.of("request"), drain(in));
        assertEquals(commit ? List.of("reply") : List.of(), drain(out));
    }

    @ParameterizedTest(name = "commit {0}")
    @ValueSource(booleans = {false, true})
    void branchSurvivesTwoCrashesAndItsOutcomeAThird(boolean commit) throws Exception {
        Queue in = queue();
        Queue out = queue();
        send(in, numbers(0, 3));
        XASession session = xaSession();
        Branch branch = Branch.run(session, () -> {
            expect(session.createConsumer(in), numbers(0, 3));
            produce(session, out, PERSISTENT, numbers(3, 6));
        }).prepare();
        restart(Stop.SIGKILL);
        restart(Stop.SIGKILL);
        settle(branch, commit);

        restart(Stop.SIGKILL);
        assertEquals(Set.of(), Branch.inDoubt(xaSession()));
        assertEquals(commit ? List.of() : numbers(0, 3), drain(in));
        assertEquals(commit ? numbers(3, 6) : List.of(), drain(out));
    }

    @Test
    void crashRollsBackWhatWasNotPrepared() throws Exception {
        Queue queue = queue();
        send(queue, "request");
        XASession session = xaSession();
        Branch.run(session, () -> produce(session, queue, "one phase")).commitInOnePhase();
        Branch.run(session, () -> {
            expect(session.createConsumer(queue), "request");
            produce(session, queue, "unprepared");
        });
        restart(Stop.SIGKILL);
        assertEquals(Set.of(), Branch.inDoubt(xaSession()));
        assertHolds(queue, "request", "one phase");
    }

    @Test
    void longestBinaryIdIsRecoveredExactly() throws Exception {
        Queue queue = queue();
        XASession session = xaSession();
        Xid longest = Branch.xid(noise(Xid.MAXGTRIDSIZE), new byte[Xid.MAXBQUALSIZE]);
        Branch branch = new Branch(session.getXAResource(), longest);
        branch.run(TMNOFLAGS, () -> produce(session, queue, "sent"), TMSUCCESS).prepare();
        restart(Stop.SIGKILL);
        settle(branch, true);
        assertHolds(queue, "sent");
    }

    @ParameterizedTest(name = "commit {0}")
    @ValueSource(booleans = {false, true})
    void durableSubscriptionTakesPartAcrossACrash(boolean commit) throws Exception {
        Topic topic = topic();
        String client = clientId(uniqueName());
        XASession session = xaSession(client);
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "xa");
        send(topic, "consumed");
        Branch branch = Branch.run(session, () -> {
            expect(subscriber, "consumed");
            produce(session, topic, "published");
        }).prepare();

        restart(Stop.SIGKILL);
        settle(branch, commit);
        assertEquals(List.of(commit ? "published" : "consumed"),
                remaining(session(client).createDurableSubscriber(topic, "xa"), topic));
    }

    @Test
    void compositeAndVirtualTopicSendsTakePartAcrossACrash() throws Exception {
        ActiveMQQueue plain = queue();
        ActiveMQTopic topic = topic("VirtualTopic");
        Queue group = new ActiveMQQueue("Consumer.A." + topic.getPhysicalName());
        assertHolds(group);
        XASession session = xaSession();
        Queue composite = new ActiveMQQueue(plain.getPhysicalName() + "," + topic);
        Branch branch = Branch.run(session, () -> produce(session, composite, "copy")).prepare();

        restart(Stop.SIGKILL);
        assertHolds(group);
        settle(branch, true);
        assertHolds(plain, "copy");
        assertHolds(group, "copy");
    }

    @Test
    void scheduledSendTakesPartAcrossACrash() throws Exception {
        assumeTrue(Difference.PREPARED_SCHEDULE_SURVIVES_RESTART.applies());
        Queue queue = queue();
        XASession session = xaSession();
        Message delayed = message(session, "delayed", Map.of(AMQ_SCHEDULED_DELAY, 1L));
        Branch branch = Branch.run(session, () -> session.createProducer(queue).send(delayed)).prepare();

        restart(Stop.SIGKILL);
        assertHolds(queue);
        settle(branch, true);
        expect(consumer(queue), "delayed");
    }

    /** Requires this to be the only branch in doubt, and ends it from a new connection. */
    private void settle(Branch branch, boolean commit) throws Exception {
        XASession session = xaSession();
        assertEquals(Set.of(branch.xid()), Branch.inDoubt(session));
        branch.through(session).settle(commit);
        assertEquals(Set.of(), Branch.inDoubt(session));
    }
}
