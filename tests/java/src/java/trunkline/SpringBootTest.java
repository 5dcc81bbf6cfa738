package trunkline;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trunkline.support.Messages.text;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.core.JmsTemplate;
import trunkline.support.Await;
import trunkline.support.BrokerCase;

/** A Spring Boot application on Boot's own ActiveMQ configuration. */
class SpringBootTest extends BrokerCase {
    @Test
    void templateAndTransactedListenerWorkTogether() throws Exception {
        ActiveMQQueue orders = queue();
        ActiveMQQueue invoices = queue();
        ConfigurableApplicationContext application = closeAfterTest(new SpringApplicationBuilder(Billing.class)
                .properties(
                        "spring.main.banner-mode=off",
                        // With the cache, template and listener see different factories and share no transaction.
                        "spring.jms.cache.enabled=false",
                        "spring.activemq.broker-url=" + broker.url() + "?" + NO_REDELIVERY_DELAY,
                        "orders=" + orders.getQueueName(),
                        "invoices=" + invoices.getQueueName())
                .run());
        JmsTemplate template = application.getBean(JmsTemplate.class);
        template.setReceiveTimeout(Await.PATIENCE_MS);

        for (String order : List.of("plain", "fails once", "fails always", "last")) {
            template.convertAndSend(orders, order, message -> {
                message.setJMSType("billing");
                return message;
            });
        }
        // An invoice that was sent by a failed delivery is rolled back with it.
        for (String invoice : List.of("plain, delivery 1", "fails once, delivery 2", "last, delivery 1")) {
            assertEquals(invoice, template.receiveAndConvert(invoices));
        }
        Object dead = template.receiveSelectedAndConvert("ActiveMQ.DLQ", "JMSType = 'billing'");
        assertEquals("fails always", dead);

        Message reply = template.sendAndReceive(
                orders.getQueueName() + ".quotes", session -> session.createTextMessage("tea"));
        assertEquals("quote for tea", text(reply));

        application.close();
        assertHolds(orders);
        assertHolds(invoices);
    }

    /** Spring Boot makes a listener's session transacted by default, and the template joins that session. */
    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Billing {
        private final JmsTemplate template;
        private final String invoices;

        Billing(JmsTemplate template, @Value("${invoices}") String invoices) {
            this.template = template;
            this.invoices = invoices;
        }

        @JmsListener(destination = "${orders}")
        void bill(String order, Message message, Session session) throws JMSException {
            int delivery = message.getIntProperty("JMSXDeliveryCount");
            assertTrue(session.getTransacted());
            template.convertAndSend(invoices, order + ", delivery " + delivery);
            if (order.equals("fails always") || order.equals("fails once") && delivery == 1) {
                throw new IllegalStateException("cannot bill " + order);
            }
        }

        @JmsListener(destination = "${orders}.quotes")
        String quote(String item) {
            return "quote for " + item;
        }
    }
}
