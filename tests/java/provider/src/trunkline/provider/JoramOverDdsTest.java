package trunkline.provider;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import java.util.List;
import junit.framework.AssertionFailedError;
import junit.framework.TestCase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trunkline.jms.TrunklineConnectionFactory;

/** The whole of the Joram suite over {@code dds://}. */
class JoramOverDdsTest {
    /** As docs/java.md lists them. {@link WithBrokerTest} has them pass. */
    static final List<String> NEEDING_A_BROKER = List.of("testDurableSubscriber", "testUnsubscribe");

    /** A process's first connection listens for others, and this one spares each test that wait. */
    private static Connection first;

    @BeforeAll
    static void join() throws JMSException {
        first = new TrunklineConnectionFactory(ProviderCase.URL).createConnection();
        first.start();
    }

    @AfterAll
    static void leave() throws JMSException {
        first.close();
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("trunkline.JoramTest#cases")
    void conforms(TestCase test) throws Throwable {
        String url = ProviderCase.URL;
        if (url.startsWith("dds:") && NEEDING_A_BROKER.contains(test.getName())) {
            String cause = assertThrows(AssertionFailedError.class, () -> ProviderAdmin.run(test, url)).getMessage();
            assertTrue(cause.contains("is kept by a Trunkline in the domain"), cause);
        } else {
            ProviderAdmin.run(test, url);
        }
    }
}
