package trunkline;

import java.util.ArrayList;
import java.util.List;
import junit.framework.TestCase;
import junit.framework.TestSuite;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trunkline.support.BrokerCase;

/** The whole of the Joram JMS conformance suite. Each of its JUnit 3 tests runs as one case here. */
class JoramTest extends BrokerCase {
    private static final List<String> CLASSES = List.of(
            "connection.ConnectionTest",
            "connection.TopicConnectionTest",
            "message.MessageBodyTest",
            "message.MessageDefaultTest",
            "message.MessageTypeTest",
            "message.headers.MessageHeaderTest",
            "message.properties.JMSXPropertyTest",
            "message.properties.MessagePropertyConversionTest",
            "message.properties.MessagePropertyTest",
            "queue.QueueBrowserTest",
            "queue.TemporaryQueueTest",
            "selector.SelectorSyntaxTest",
            "selector.SelectorTest",
            "session.QueueSessionTest",
            "session.SessionTest",
            "session.TopicSessionTest",
            "session.UnifiedSessionTest",
            "topic.TemporaryTopicTest");

    static List<Named<TestCase>> cases() throws ClassNotFoundException {
        List<Named<TestCase>> cases = new ArrayList<>();
        for (String name : CLASSES) {
            TestSuite suite = new TestSuite(Class.forName("org.objectweb.jtests.jms.conform." + name));
            for (int i = 0; i < suite.testCount(); i++) {
                TestCase test = (TestCase) suite.testAt(i);
                cases.add(Named.of(name + "." + test.getName(), test));
            }
        }
        return cases;
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("cases")
    void conforms(TestCase test) throws Throwable {
        test.runBare();
    }
}
