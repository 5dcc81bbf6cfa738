package trunkline.provider;

import junit.framework.TestCase;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The whole of the Joram suite over {@code dds://}. */
class JoramOverDdsTest {
    @ParameterizedTest(name = "{0}")
    @MethodSource("trunkline.JoramTest#cases")
    void conforms(TestCase test) throws Throwable {
        test.runBare();
    }
}
