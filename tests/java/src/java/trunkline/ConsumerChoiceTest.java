package trunkline;

import static jakarta.jms.Session.SESSION_TRANSACTED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.numbers;

import jakarta.jms.Connection;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.Map;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import trunkline.support.Broker.Stop;
import trunkline.support.PolicyCase;

/** Exclusive consumers and consumer priority. */
class ConsumerChoiceTest extends PolicyCase {
    private static final String EXCLUSIVE = "consumer.exclusive=true";

    @Test
    void exclusiveConsumerShutsOutEarlierAndLaterOnes() throws Exception {
        ActiveMQQueue queue = queue();
        consumer(queue);
        MessageConsumer owner = consumer(with(queue, EXCLUSIVE), prefetch(1));
        consumer(with(queue, EXCLUSIVE));
        send(queue, numbers(0, 10));
        expect(owner, numbers(0, 10));
    }

    @Test
    void policyMakesEveryConsumerExclusive() throws Exception {
        ActiveMQQueue queue = queue("exclusive");
        MessageConsumer owner = consumer(queue);
        consumer(queue);
        send(queue, numbers(0, 10));
        expect(owner, numbers(0, 10));
    }

    @Test
    void exclusiveConsumerOfHigherPriorityTakesOver() throws Exception {
        ActiveMQQueue queue = queue();
        consumer(with(queue, EXCLUSIVE));
        MessageConsumer owner = consumer(with(queue, EXCLUSIVE + "&consumer.priority=5"));
        send(queue, numbers(0, 10));
        expect(owner, numbers(0, 10));
    }

    @Test
    void standbyInheritsWhatACutOwnerHadNotCommitted() throws Exception {
        ActiveMQQueue queue = queue();
        Session session = session(SESSION_TRANSACTED);
        MessageConsumer owner = session.createConsumer(with(queue, EXCLUSIVE));
        MessageConsumer standby = consumer(with(queue, EXCLUSIVE));
        send(queue, numbers(0, 5));
        expect(owner, "0");
        session.commit();
        expect(owner, "1");
        cut(connectionOf(session));
        assertEquals(numbers(1, 5), remaining(standby, queue));
    }

    @Test
    void ordinaryConsumersResumeWhenTheExclusiveOneLeaves() throws Exception {
        ActiveMQQueue queue = queue();
        Session session = session();
        session.createConsumer(with(queue, EXCLUSIVE));
        MessageConsumer ordinary = consumer(queue);
        send(queue, "held");
        finish(session);
        expect(ordinary, "held");
    }

    @Test
    void exclusiveConsumerIsExclusiveAgainAfterACrash() throws Exception {
        ActiveMQQueue queue = queue();
        Connection connection = open("failover:(" + broker.url() + ")", "maxReconnectDelay=100");
        connection.start();
        MessageConsumer owner = session(connection).createConsumer(with(queue, EXCLUSIVE));

        restart(Stop.SIGKILL);
        flush(connection);
        consumer(queue);
        send(queue, numbers(0, 10));
        expect(owner, numbers(0, 10));
    }

    @Test
    void higherPriorityGetsAllWhileItHasRoom() throws Exception {
        ActiveMQQueue queue = queue();
        consumer(with(queue, "consumer.priority=1"));
        MessageConsumer high = consumer(with(queue, "consumer.priority=10"));
        consumer(queue);
        send(queue, numbers(0, 20));
        expect(high, numbers(0, 20));
    }

    @Test
    void overflowGoesDownThePriorities() throws Exception {
        ActiveMQQueue queue = queue();
        MessageConsumer low = consumer(queue);
        MessageConsumer middle = consumer(with(queue, "consumer.priority=1"), prefetch(2));
        MessageConsumer high = consumer(with(queue, "consumer.priority=10"), prefetch(3));
        send(queue, numbers(0, 8));
        expect(low, numbers(5, 8));
        expect(middle, numbers(3, 5));
        expect(high, numbers(0, 3));
    }

    @Test
    void lowerPriorityGetsWhatTheHigherDoesNotSelect() throws Exception {
        ActiveMQQueue queue = queue();
        MessageConsumer low = consumer(queue);
        MessageConsumer high = session().createConsumer(with(queue, "consumer.priority=10"), "urgent");
        send(queue, "urgent", Map.of("urgent", true));
        send(queue, "routine");
        expect(low, "routine");
        expect(high, "urgent");
    }
}
