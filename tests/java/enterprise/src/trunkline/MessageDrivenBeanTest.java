package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trunkline.support.Messages.browse;
import static trunkline.support.Messages.expect;
import static trunkline.support.Messages.expectInAnyOrder;
import static trunkline.support.Messages.numbers;
import static trunkline.support.Messages.produce;
import static trunkline.support.Messages.receive;
import static trunkline.support.Messages.text;
import static trunkline.support.Messages.texts;

import jakarta.annotation.Resource;
import jakarta.ejb.ActivationConfigProperty;
import jakarta.ejb.EJBException;
import jakarta.ejb.MessageDriven;
import jakarta.ejb.MessageDrivenContext;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageListener;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.openejb.testing.ApplicationComposers;
import org.apache.openejb.testing.Configuration;
import org.apache.openejb.testing.Module;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import trunkline.support.Advisories;
import trunkline.support.Await;
import trunkline.support.Broker.Stop;
import trunkline.support.DedicatedBrokerCase;

/** Message-driven beans in OpenEJB, which reach the broker through activemq-ra in container-managed XA transactions. */
class MessageDrivenBeanTest extends DedicatedBrokerCase {
    private static final Queue REQUESTS = new ActiveMQQueue("requests");
    private static final Queue REPLIES = new ActiveMQQueue("replies");

    private ApplicationComposers container;

    @BeforeEach
    void deploy() throws Exception {
        if (container == null) {
            Application application = new Application(broker.url());
            container = new ApplicationComposers(application);
            container.before(application);
        }
    }

    @AfterAll
    void undeploy() throws Exception {
        if (container != null) {
            container.after();
        }
    }

    @Test
    void beanAnswersEveryRequestOnce() throws Exception {
        send(REQUESTS, numbers(0, 50));
        expectReplies(numbers(0, 50).stream().map(text -> text + "#1").toArray(String[]::new));
    }

    @Test
    void rollbackWithdrawsTheReplyAndRedeliversTheRequest() throws Exception {
        send(REQUESTS, "stubborn", Map.of("failures", 2));
        expectReplies("stubborn#3");
    }

    @Test
    void requestThatAlwaysFailsIsDeadLettered() throws Exception {
        send(REQUESTS, "poison", Map.of("failures", 100));
        expect(consumer(new ActiveMQQueue("ActiveMQ.DLQ")), "poison");
        expectReplies();
    }

    @Test
    void beansResumeAfterACrashAndTheDurableOneMissesNothing() throws Exception {
        ActiveMQTopic events = new ActiveMQTopic("events");
        new Advisories(session(), "Consumer", events).next(ConsumerInfo.class);
        restart(Stop.SIGKILL);
        send(events, "event");
        send(REQUESTS, "request");
        // An attempt may fail on a pooled connection that died with the broker, so the counts are open.
        Session session = session();
        List<String> replies = texts(receive(session.createConsumer(REPLIES), 2));
        assertEquals(List.of("event", "request"), replies.stream().map(text -> text.split("#")[0]).sorted().toList());
        finish(session);
        expectReplies();
    }

    private void expectReplies(String... replies) throws Exception {
        Session session = session();
        MessageConsumer consumer = session.createConsumer(REPLIES);
        expectInAnyOrder(consumer, replies);
        Await.until("every request is acknowledged", () -> browse(session, REQUESTS, null).isEmpty());
        assertNothingLeft(consumer, REPLIES);
        finish(session);
    }

    /** What the container deploys, and its resources. */
    public record Application(String url) {
        @Module
        public Class<?>[] beans() {
            return new Class<?>[] {QueueBean.class, TopicBean.class};
        }

        @Configuration
        public Properties resources() {
            Properties properties = new Properties();
            properties.put("adapter", "new://Resource?type=ActiveMQResourceAdapter");
            // Without this the container would start a broker of its own.
            properties.put("adapter.BrokerXmlConfig", "");
            properties.put("adapter.ServerUrl", url);
            properties.put("adapter.InitialRedeliveryDelay", "10");
            properties.put("beans", "new://Container?type=MESSAGE");
            properties.put("beans.ResourceAdapter", "adapter");
            properties.put("factory", "new://Resource?type=jakarta.jms.ConnectionFactory");
            properties.put("factory.ResourceAdapter", "adapter");
            properties.put("factory.TransactionSupport", "xa");
            return properties;
        }
    }

    /** Replies with the text and its delivery count, then rolls back as often as the property "failures" says. */
    public abstract static class Responder implements MessageListener {
        @Resource
        private ConnectionFactory factory;

        @Resource
        private MessageDrivenContext context;

        @Override
        public void onMessage(Message request) {
            try (Connection connection = factory.createConnection()) {
                int count = request.getIntProperty("JMSXDeliveryCount");
                produce(connection.createSession(), REPLIES, text(request) + "#" + count);
                if (request.propertyExists("failures") && count <= request.getIntProperty("failures")) {
                    context.setRollbackOnly();
                }
            } catch (JMSException failure) {
                throw new EJBException(failure);
            }
        }
    }

    @MessageDriven(messageListenerInterface = MessageListener.class, activationConfig = {
        @ActivationConfigProperty(propertyName = "destinationType", propertyValue = "jakarta.jms.Queue"),
        @ActivationConfigProperty(propertyName = "destination", propertyValue = "requests")
    })
    public static class QueueBean extends Responder {}

    @MessageDriven(messageListenerInterface = MessageListener.class, activationConfig = {
        @ActivationConfigProperty(propertyName = "destinationType", propertyValue = "jakarta.jms.Topic"),
        @ActivationConfigProperty(propertyName = "destination", propertyValue = "events"),
        @ActivationConfigProperty(propertyName = "subscriptionDurability", propertyValue = "Durable"),
        @ActivationConfigProperty(propertyName = "subscriptionName", propertyValue = "bean"),
        @ActivationConfigProperty(propertyName = "clientId", propertyValue = "container")
    })
    public static class TopicBean extends Responder {}
}
