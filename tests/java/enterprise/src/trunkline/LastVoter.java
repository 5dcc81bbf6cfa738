package trunkline;

import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import trunkline.support.Branch.Work;

/** A resource that, enlisted last, acts between the two phases of the others and then casts the deciding vote. */
record LastVoter(Work betweenPhases, boolean commit) implements XAResource {
    @Override
    public int prepare(Xid xid) throws XAException {
        try {
            betweenPhases.run();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
        if (!commit) {
            throw new XAException(XAException.XA_RBROLLBACK);
        }
        return XAResource.XA_RDONLY;
    }

    @Override
    public boolean isSameRM(XAResource other) {
        return other == this;
    }

    // It holds no state, so the rest of the protocol has nothing to do.

    @Override
    public void start(Xid xid, int flags) {}

    @Override
    public void end(Xid xid, int flags) {}

    @Override
    public void commit(Xid xid, boolean onePhase) {}

    @Override
    public void rollback(Xid xid) {}

    @Override
    public void forget(Xid xid) {}

    @Override
    public Xid[] recover(int flags) {
        return new Xid[0];
    }

    @Override
    public int getTransactionTimeout() {
        return 0;
    }

    @Override
    public boolean setTransactionTimeout(int seconds) {
        return false;
    }
}
