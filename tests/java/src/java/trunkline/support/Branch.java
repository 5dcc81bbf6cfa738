package trunkline.support;

import static javax.transaction.xa.XAResource.TMENDRSCAN;
import static javax.transaction.xa.XAResource.TMNOFLAGS;
import static javax.transaction.xa.XAResource.TMSTARTRSCAN;
import static javax.transaction.xa.XAResource.TMSUCCESS;
import static javax.transaction.xa.XAResource.XA_OK;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.XASession;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.UUID;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/** An XA branch with a fresh id, driven by hand as a transaction manager would. */
public record Branch(XAResource resource, Xid xid) {
    /** What a session does inside a branch. */
    public interface Work {
        void run() throws Exception;
    }

    public static Xid newXid() {
        return xid(UUID.randomUUID().toString().getBytes(StandardCharsets.UTF_8), new byte[] {1});
    }

    public static Xid xid(byte[] global, byte[] qualifier) {
        return StockClient.xid(0x20005, global, qualifier);
    }

    /** Starts a branch, does the work and ends it. */
    public static Branch run(XASession session, Work work) throws Exception {
        return new Branch(session.getXAResource(), newXid()).run(TMNOFLAGS, work, TMSUCCESS);
    }

    public static Set<Xid> inDoubt(XASession session) throws XAException {
        return Set.of(session.getXAResource().recover(TMSTARTRSCAN | TMENDRSCAN));
    }

    public Branch run(int startFlags, Work work, int endFlags) throws Exception {
        resource.start(xid, startFlags);
        work.run();
        resource.end(xid, endFlags);
        return this;
    }

    /** The same branch, reached through another session. */
    public Branch through(XASession session) {
        return new Branch(session.getXAResource(), xid);
    }

    /** Prepares a branch that has done some work. */
    public Branch prepare() throws XAException {
        assertEquals(XA_OK, resource.prepare(xid));
        return this;
    }

    public void commit() throws XAException {
        resource.commit(xid, false);
    }

    public void commitInOnePhase() throws XAException {
        resource.commit(xid, true);
    }

    public void rollback() throws XAException {
        resource.rollback(xid);
    }

    /** Runs the second phase, one way or the other. */
    public void settle(boolean commit) throws XAException {
        if (commit) {
            commit();
        } else {
            rollback();
        }
    }
}
