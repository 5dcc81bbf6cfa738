package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.browse;

import jakarta.jms.Queue;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trunkline.support.BrokerCase;

/** The client parses XPATH only with activemq-broker on its class path, which this module alone has. */
class XPathSelectorTest extends BrokerCase {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            XPATH '/order'                               | 0 1
            XPATH '/order[@id = ''7'']'                  | 0
            XPATH '//total[. > 100]'                     | 1
            XPATH 'count(/order/item) = 2' OR number = 2 | 0 2
            """)
    void selectsXmlBodies(String selector, String expected) throws Exception {
        List<String> bodies = List.of(
                "<order id='7'><item/><item/><total>5</total></order>", "<order><total>250</total></order>", "no XML");
        Queue queue = queue();
        for (String body : bodies) {
            send(queue, body, Map.of("number", bodies.indexOf(body)));
        }
        assertEquals(Stream.of(expected.split(" ")).map(Integer::valueOf).map(bodies::get).toList(),
                browse(session(), queue, selector));
    }
}
