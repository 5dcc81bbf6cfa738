package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static javax.transaction.xa.XAException.XAER_NOTA;
import static javax.transaction.xa.XAException.XAER_PROTO;
import static javax.transaction.xa.XAResource.TMFAIL;
import static javax.transaction.xa.XAResource.TMJOIN;
import static javax.transaction.xa.XAResource.TMNOFLAGS;
import static javax.transaction.xa.XAResource.TMRESUME;
import static javax.transaction.xa.XAResource.TMSUCCESS;
import static javax.transaction.xa.XAResource.TMSUSPEND;
import static javax.transaction.xa.XAResource.XA_RDONLY;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectDeliveries;
import static trunkline.support.Messages.produce;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import jakarta.jms.XASession;
import java.util.List;
import javax.transaction.xa.XAException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.BrokerCase;
import trunkline.support.Difference;

/** The XA protocol on a broker that keeps running. */
class XaTest extends BrokerCase {
    private Queue in;
    private Queue out;
    private XASession session;

    @BeforeEach
    void openSession() throws Exception {
        in = queue();
        out = queue();
        session = xaSession(NO_REDELIVERY_DELAY);
    }

    @ParameterizedTest(name = "prepared {0}")
    @ValueSource(booleans = {false, true})
    void commitAppliesSendsAndAcknowledgementsTogether(boolean prepared) throws Exception {
        Branch branch = move(session.createConsumer(in));
        if (prepared) {
            branch.prepare();
        }
        assertEquals(prepared, Branch.inDoubt(session).contains(branch.xid()));
        assertHolds(out);
        branch.resource().commit(branch.xid(), !prepared);
        assertFalse(Branch.inDoubt(session).contains(branch.xid()));
        connectionOf(session).close();
        assertHolds(in);
        assertHolds(out, "reply");
    }

    @ParameterizedTest(name = "prepared {0}")
    @ValueSource(booleans = {false, true})
    void rollbackUndoesBothAndTheSameConsumerTriesAgain(boolean prepared) throws Exception {
        MessageConsumer consumer = session.createConsumer(in);
        Branch branch = move(consumer);
        if (prepared) {
            branch.prepare();
        }
        branch.rollback();
        assertFalse(Branch.inDoubt(session).contains(branch.xid()));
        assertHolds(out);
        Branch.run(session, () -> expectDeliveries(consumer, "request#2")).prepare().commit();
        connectionOf(session).close();
        assertHolds(in);
    }

    @Test
    void failedBranchIsRolledBack() throws Exception {
        newBranch().run(TMNOFLAGS, () -> produce(session, out, "failed"), TMFAIL).rollback();
        assertHolds(out);
    }

    @Test
    void branchWithoutWorkIsReadOnlyAndOverOncePrepared() throws Exception {
        Branch branch = Branch.run(session, () -> {});
        assertEquals(XA_RDONLY, branch.resource().prepare(branch.xid()));
        assertFalse(Branch.inDoubt(session).contains(branch.xid()));
        assertRefused(XAER_NOTA, branch::commit);
    }

    @Test
    void nonPersistentAndTopicSendsWaitForTheCommit() throws Exception {
        Topic topic = topic();
        MessageConsumer subscriber = consumer(topic);
        Branch branch = Branch.run(session, () -> {
            produce(session, out, NON_PERSISTENT, List.of("light"));
            produce(session, topic, "news");
        }).prepare();
        assertNothingLeft(subscriber, topic);
        assertHolds(out);
        branch.commit();
        expect(subscriber, "news");
        expect(consumer(out), "light");
    }

    @Test
    void anotherConnectionJoinsTheBranch() throws Exception {
        XASession other = xaSession();
        assertTrue(session.getXAResource().isSameRM(other.getXAResource()));
        send(in, "request");
        Branch branch = Branch.run(session, () -> produce(session, out, "first"));
        branch.through(other).run(TMJOIN, () -> {
            expect(other.createConsumer(in), "request");
            produce(other, out, "second");
        }, TMSUCCESS);
        branch.prepare().commit();
        connectionOf(other).close();
        assertHolds(in);
        assertHolds(out, "first", "second");
    }

    @Test
    void suspendedBranchIsResumedAfterAnother() throws Exception {
        Branch outer = newBranch().run(TMNOFLAGS, () -> produce(session, out, "outer 1"), TMSUSPEND);
        Branch.run(session, () -> produce(session, out, "inner")).commitInOnePhase();
        assertHolds(out, "inner");
        outer.run(TMRESUME, () -> produce(session, out, "outer 2"), TMSUCCESS).prepare().commit();
        assertHolds(out, "outer 1", "outer 2");
    }

    @Test
    void branchesOfOneTransactionAreSettledApart() throws Exception {
        byte[] global = Branch.newXid().getGlobalTransactionId();
        Branch kept = new Branch(session.getXAResource(), Branch.xid(global, new byte[] {1}));
        Branch undone = new Branch(session.getXAResource(), Branch.xid(global, new byte[] {2}));
        kept.run(TMNOFLAGS, () -> produce(session, out, "kept"), TMSUCCESS).prepare();
        undone.run(TMNOFLAGS, () -> produce(session, out, "undone"), TMSUCCESS).prepare().rollback();
        kept.commit();
        assertHolds(out, "kept");
    }

    @Test
    void anotherConnectionRunsBothPhases() throws Exception {
        assumeTrue(Difference.ANY_CONNECTION_MAY_PREPARE.applies());
        move(session.createConsumer(in)).through(xaSession()).prepare().commit();
        connectionOf(session).close();
        assertHolds(in);
        assertHolds(out, "reply");
    }

    @Test
    void consumerMayCloseBeforeTheCommit() throws Exception {
        MessageConsumer consumer = session.createConsumer(in);
        Branch branch = move(consumer);
        consumer.close();
        branch.prepare().commit();
        assertHolds(in);
        assertHolds(out, "reply");
    }

    @Test
    void onlyActiveMqForgetsAPreparedBranch() throws Throwable {
        Branch branch = Branch.run(session, () -> produce(session, out, "prepared")).prepare();
        Executable forget = () -> branch.resource().forget(branch.xid());
        if (Difference.FORGET_KEEPS_A_PREPARED_BRANCH.applies()) {
            assertRefused(XAER_NOTA, forget);
            branch.commit();
            assertHolds(out, "prepared");
        } else {
            forget.execute();
        }
        assertFalse(Branch.inDoubt(session).contains(branch.xid()));
        assertRefused(XAER_NOTA, branch::commit);
        assertHolds(out);
    }

    @Test
    void forgettingAnOpenBranchRollsItBackOnlyOverOpenWire() throws Throwable {
        Branch branch = Branch.run(session, () -> produce(session, out, "open"));
        Executable forget = () -> branch.resource().forget(branch.xid());
        if (isClassicClient()) {
            forget.execute();
            assertRefused(XAER_NOTA, branch::commitInOnePhase);
            assertHolds(out);
        } else {
            assertRefused(XAER_NOTA, forget);
            branch.commitInOnePhase();
            assertHolds(out, "open");
        }
    }

    @Test
    void unknownBranchIsRefused() throws Exception {
        Branch unknown = newBranch();
        assertRefused(Difference.ANY_CONNECTION_MAY_PREPARE.choose(XAER_NOTA, XAException.XAER_RMFAIL),
                unknown::prepare);
        assertRefused(XAER_NOTA, unknown::commit);
        assertRefused(XAER_NOTA, unknown::commitInOnePhase);
        assertRefused(XAER_NOTA, unknown::rollback);
        assertRefused(XAER_NOTA, () -> unknown.resource().forget(unknown.xid()));
    }

    @Test
    void stepsOutOfOrderAreRefusedAndLoseNothing() throws Exception {
        Branch branch = Branch.run(session, () -> produce(session, out, "once"));
        assertRefused(XAER_PROTO, branch::commit);
        branch.commitInOnePhase();
        assertRefused(XAER_NOTA, branch::commit);
        assertRefused(XAER_NOTA, branch::rollback);
        assertHolds(out, "once");
    }

    /** A failover client repeats a request whose reply it missed. */
    @Test
    void repeatedPrepareGetsTheSameAnswer() throws Exception {
        Branch.run(session, () -> produce(session, out, "once")).prepare().prepare().commit();
        assertHolds(out, "once");
    }

    @Test
    void unpreparedBranchEndsWithItsConnection() throws Exception {
        Branch branch = move(session.createConsumer(in));
        cut(connectionOf(session));
        expectDeliveries(consumer(in), "request#2");
        Branch orphan = branch.through(xaSession());
        Await.until("the branch is gone", () -> {
            try {
                orphan.commit();
                return false;
            } catch (XAException refusal) {
                return refusal.errorCode == XAER_NOTA;
            }
        });
        assertHolds(out);
    }

    private Branch newBranch() {
        return new Branch(session.getXAResource(), Branch.newXid());
    }

    /** Consumes a request and sends a reply in a new branch. */
    private Branch move(MessageConsumer consumer) throws Exception {
        send(in, "request");
        return Branch.run(session, () -> {
            expect(consumer, "request");
            produce(session, out, "reply");
        });
    }

    private static void assertRefused(int errorCode, Executable step) {
        assertEquals(errorCode, assertThrows(XAException.class, step).errorCode);
    }
}
