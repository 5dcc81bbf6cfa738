package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;

import com.arjuna.ats.arjuna.common.ObjectStoreEnvironmentBean;
import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.arjuna.common.recoveryPropertyManager;
import com.arjuna.ats.arjuna.recovery.RecoveryManager;
import com.arjuna.ats.internal.jta.recovery.arjunacore.XARecoveryModule;
import com.arjuna.ats.jta.common.jtaPropertyManager;
import com.arjuna.ats.jta.recovery.XAResourceRecoveryHelper;
import com.arjuna.common.internal.util.propertyservice.BeanPopulator;
import jakarta.jms.Queue;
import jakarta.jms.XASession;
import jakarta.transaction.RollbackException;
import jakarta.transaction.TransactionManager;
import java.nio.file.Path;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import javax.sql.XAConnection;
import javax.transaction.xa.XAResource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.Await;
import trunkline.support.Branch;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Narayana coordinates the broker and PostgreSQL: each transaction takes an order, records it and sends a receipt. */
class NarayanaTest extends DedicatedBrokerCase {
    private static final String NODE = "acceptance";

    private TransactionManager manager;
    private RecoveryManager recovery;
    private Postgres postgres;
    private Queue orders;
    private Queue receipts;

    @BeforeAll
    void startNarayana(@TempDir Path log) throws Exception {
        arjPropertyManager.getObjectStoreEnvironmentBean().setObjectStoreDir(log.toString());
        for (String store : List.of("communicationStore", "stateStore")) {
            BeanPopulator.getNamedInstance(ObjectStoreEnvironmentBean.class, store).setObjectStoreDir(log.toString());
        }
        arjPropertyManager.getCoreEnvironmentBean().setNodeIdentifier(NODE);
        jtaPropertyManager.getJTAEnvironmentBean().setXaRecoveryNodes(List.of(NODE));
        // Recovery runs only when a test asks, so it need not wait for transactions in flight.
        jtaPropertyManager.getJTAEnvironmentBean().setOrphanSafetyInterval(1);
        recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryBackoffPeriod(1);
        recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryListener(false);
        recovery = RecoveryManager.manager(RecoveryManager.DIRECT_MANAGEMENT);
        manager = com.arjuna.ats.jta.TransactionManager.transactionManager();
    }

    @BeforeEach
    void placeAnOrder() throws Exception {
        if (postgres == null) {
            postgres = new Postgres(broker.address());
        }
        postgres.start();
        postgres.query("DROP TABLE IF EXISTS orders");
        postgres.query("CREATE TABLE orders (name text UNIQUE DEFERRABLE INITIALLY DEFERRED)");
        orders = queue();
        receipts = queue();
        send(orders, "order");
    }

    @AfterAll
    void stopServices() throws Exception {
        if (postgres != null) {
            postgres.close();
        }
        recovery.terminate();
    }

    @Test
    void commitReachesBoth() throws Exception {
        XASession session = beginWork();
        manager.commit();
        connectionOf(session).close();
        assertOutcome(true);
    }

    @Test
    void rollbackReachesBoth() throws Exception {
        XASession session = beginWork();
        manager.rollback();
        connectionOf(session).close();
        assertOutcome(false);
    }

    @Test
    void databaseThatCannotPrepareRollsBackThePreparedBroker() throws Exception {
        postgres.query("INSERT INTO orders VALUES ('order')");
        XASession session = beginWork();
        assertThrows(RollbackException.class, manager::commit);
        connectionOf(session).close();
        assertEquals(List.of("order"), postgres.query("DELETE FROM orders RETURNING name"));
        assertOutcome(false);
    }

    @Test
    void brokerKilledBeforeTheFirstPhaseRollsBackBoth() throws Exception {
        beginWork();
        restart(Stop.SIGKILL);
        assertThrows(RollbackException.class, manager::commit);
        assertOutcome(false);
    }

    @ParameterizedTest(name = "commit {0}, database crashes too {1}")
    @CsvSource({"true, false", "true, true", "false, true"})
    void recoveryCompletesWhatACrashBetweenThePhasesLeft(boolean commit, boolean databaseToo) throws Exception {
        beginWork();
        manager.getTransaction().enlistResource(new LastVoter(() -> {
            broker.kill();
            if (databaseToo) {
                postgres.crash();
            }
        }, commit));
        if (commit) {
            manager.commit();
        } else {
            assertThrows(RollbackException.class, manager::commit);
        }

        restart(Stop.SIGKILL);
        postgres.start();
        assertEquals(List.of(1, databaseToo ? 1 : 0), branchesInDoubt());
        assertHolds(orders);
        assertHolds(receipts);
        recover();
        assertOutcome(commit);
    }

    private XASession beginWork() throws Exception {
        XASession session = xaSession();
        XAConnection database = connectToDatabase();
        manager.begin();
        manager.getTransaction().enlistResource(session.getXAResource());
        manager.getTransaction().enlistResource(database.getXAResource());
        String order = text(receive(session.createConsumer(orders)));
        try (PreparedStatement insert = database.getConnection().prepareStatement("INSERT INTO orders VALUES (?)")) {
            insert.setString(1, order);
            insert.executeUpdate();
        }
        produce(session, receipts, "receipt");
        return session;
    }

    private XAConnection connectToDatabase() throws SQLException {
        XAConnection database = postgres.connectXa();
        closeAfterTest(database::close);
        return database;
    }

    private void recover() throws Exception {
        XAResource[] resources = {xaSession().getXAResource(), connectToDatabase().getXAResource()};
        XAResourceRecoveryHelper helper = new XAResourceRecoveryHelper() {
            @Override
            public boolean initialise(String parameter) {
                return true;
            }

            @Override
            public XAResource[] getXAResources() {
                return resources;
            }
        };
        XARecoveryModule module = XARecoveryModule.getRegisteredXARecoveryModule();
        module.addXAResourceRecoveryHelper(helper);
        try {
            Await.until("no branch is in doubt", () -> {
                recovery.scan();
                return branchesInDoubt().equals(List.of(0, 0));
            });
        } finally {
            module.removeXAResourceRecoveryHelper(helper);
        }
    }

    /** How many the broker and the database each hold. */
    private List<Integer> branchesInDoubt() throws Exception {
        return List.of(Branch.inDoubt(xaSession()).size(), postgres.query("SELECT gid FROM pg_prepared_xacts").size());
    }

    private void assertOutcome(boolean committed) throws Exception {
        assertEquals(List.of(0, 0), branchesInDoubt());
        assertEquals(committed ? List.of("order") : List.of(), postgres.query("SELECT name FROM orders"));
        assertEquals(committed ? List.of("receipt") : List.of(), drain(receipts));
        assertEquals(committed ? List.of() : List.of("order"), drain(orders));
    }
}
