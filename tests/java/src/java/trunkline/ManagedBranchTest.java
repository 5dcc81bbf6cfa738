package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.produce;

import jakarta.jms.Queue;
import jakarta.jms.XASession;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import javax.transaction.xa.Xid;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.Branch;
import trunkline.support.Broker.Stop;
import trunkline.support.ExtensionCase;

/** An operator decides a branch whose transaction manager has gone. */
class ManagedBranchTest extends ExtensionCase {
    private String call(String method, String path) throws Exception {
        URI uri = URI.create("http://" + broker.address() + ":8161/api/v1" + path);
        HttpURLConnection request = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
        request.setRequestMethod(method);
        try {
            return new String(request.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        } finally {
            request.disconnect();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"commit", "rollback"})
    void branchInDoubtIsNamedAndDecided(String decision) throws Exception {
        Queue in = queue();
        Queue out = queue();
        send(in, "request");
        XASession session = xaSession();
        Xid xid = Branch.run(session, () -> {
            expect(session.createConsumer(in), "request");
            produce(session, out, "reply");
        }).prepare().xid();
        restart(Stop.SIGKILL);

        String id = xid.getFormatId() + ":" + HexFormat.of().formatHex(xid.getGlobalTransactionId()) + ":01";
        assertTrue(call("GET", "/transactions?only=prepared").contains(id));
        for (Queue queue : List.of(in, out)) {
            String why = call("GET", "/queues/" + queue.getQueueName() + "/why");
            assertTrue(why.contains("\"prepared_branch\"") && why.contains(id), why);
        }
        call("POST", "/transactions/" + id + "/" + decision);
        restart(Stop.SIGKILL);

        boolean isCommitted = decision.equals("commit");
        assertEquals(Set.of(), Branch.inDoubt(xaSession()));
        assertEquals(isCommitted ? List.of() : List.of("request"), drain(in));
        assertEquals(isCommitted ? List.of("reply") : List.of(), drain(out));
    }
}
