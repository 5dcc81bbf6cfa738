package trunkline;

import static jakarta.jms.DeliveryMode.NON_PERSISTENT;
import static jakarta.jms.DeliveryMode.PERSISTENT;
import static jakarta.jms.Session.CLIENT_ACKNOWLEDGE;
import static jakarta.jms.Session.DUPS_OK_ACKNOWLEDGE;
import static org.junit.jupiter.api.Assertions.assertNull;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;

import jakarta.jms.Connection;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trunkline.support.BrokerCase;

/** Topics with subscribers that are present. */
class TopicTest extends BrokerCase {
    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {PERSISTENT, NON_PERSISTENT})
    void everySubscriberGetsEveryMessage(int deliveryMode) throws Exception {
        Topic topic = topic();
        Session shared = session();
        List<MessageConsumer> subscribers = List.of(
                shared.createConsumer(topic),
                shared.createConsumer(topic),
                consumer(topic, prefetch(1)),
                consumer(topic, "wireFormat.version=9", "wireFormat.tightEncodingEnabled=false"),
                session(CLIENT_ACKNOWLEDGE, prefetch(10)).createConsumer(topic),
                session(DUPS_OK_ACKNOWLEDGE, prefetch(10)).createConsumer(topic));
        produce(session(), topic, deliveryMode, numbers(0, 100));
        for (MessageConsumer subscriber : subscribers) {
            expect(subscriber, numbers(0, 100));
        }
    }

    @Test
    void subscriberMissesWhatCameBeforeIt() throws Exception {
        Topic topic = topic();
        send(topic, "before");
        MessageConsumer subscriber = consumer(topic);
        send(topic, "after");
        expect(subscriber, "after");
    }

    @Test
    void noLocalHidesTheWholeConnectionAndNoOther() throws Exception {
        Topic topic = topic();
        Connection connection = connect();
        MessageConsumer picky = session(connection).createConsumer(topic, null, true);
        MessageConsumer plain = session(connection).createConsumer(topic);
        produce(session(connection), topic, PERSISTENT, List.of("local"));
        send(topic, "remote");
        expect(picky, "remote");
        expect(plain, "local", "remote");
    }

    @Test
    void subscriberCanPull() throws Exception {
        Topic topic = topic();
        MessageConsumer puller = consumer(topic, prefetch(0));
        assertNull(puller.receive(50));
        send(topic, "a", "b");
        expect(puller, "a", "b");
        assertNull(puller.receiveNoWait());
    }
}
