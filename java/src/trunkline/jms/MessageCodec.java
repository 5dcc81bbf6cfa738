package trunkline.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.StreamMessage;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A message on its way to or from the native library. Another provider's is read through its interfaces. */
final class MessageCodec {
    private static final String DELIVERY_COUNT = "JMSXDeliveryCount";
    /** A delayed message's delivery time travels in this property, since OpenWire has no header for it. */
    private static final String DELIVERY_TIME = "JMS_TrunklineDeliveryTime";

    private MessageCodec() {}

    private interface Getter {
        Object get(String name) throws JMSException;
    }

    static Request write(Request request, Message message, SendOptions options, long nowMs) throws JMSException {
        writeBody(request, message);
        Map<String, Object> properties = message instanceof JmsMessage own
                ? own.properties
                : entries(message.getPropertyNames(), message::getObjectProperty);
        if (properties.containsKey(DELIVERY_COUNT) || options.delayMs > 0) {
            properties = new LinkedHashMap<>(properties);
            properties.remove(DELIVERY_COUNT);
        }
        if (options.delayMs > 0) {
            properties.put(DELIVERY_TIME, options.deliveryTimeMs(nowMs));
        }
        Destination replyTo = message.getJMSReplyTo();
        return request.entries(properties)
                .flag(options.deliveryMode == DeliveryMode.PERSISTENT)
                .code(options.priority)
                .text(message.getJMSCorrelationID())
                .text(message.getJMSType())
                .destination(replyTo == null ? null : Address.of(replyTo))
                .number(options.timeToLiveMs)
                .number(options.delayMs)
                .number(nowMs);
    }

    static JmsMessage read(Reply reply, JmsConnection connection) {
        JmsMessage message = switch (reply.code()) {
            case 'T' -> new JmsTextMessage(reply.text());
            case 'B' -> JmsBytesMessage.readOnly(reply.bytes());
            case 'M' -> new JmsMapMessage(reply.entries());
            case 'S' -> new JmsStreamMessage(reply.values());
            case 'O' -> new JmsObjectMessage(connection.trusted, reply.bytes());
            default -> new JmsMessage();
        };
        message.properties = reply.entries();
        message.setJMSDeliveryMode(reply.flag() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        message.setJMSPriority(reply.code());
        message.setJMSCorrelationID(reply.text());
        message.setJMSType(reply.text());
        message.setJMSReplyTo(Address.parse(reply.text(), connection));
        message.setJMSDestination(Address.parse(reply.text(), connection));
        message.setJMSMessageID(reply.text());
        message.setJMSTimestamp(reply.number());
        message.setJMSExpiration(reply.number());
        message.setJMSDeliveryTime(
                message.properties.remove(DELIVERY_TIME) instanceof Long timeMs ? timeMs : message.getJMSTimestamp());
        int deliveryCount = (int) reply.number();
        message.setJMSRedelivered(deliveryCount > 1);
        message.properties.put(DELIVERY_COUNT, deliveryCount);
        message.isBodyReadOnly = true;
        message.arePropertiesReadOnly = true;
        return message;
    }

    private static void writeBody(Request request, Message message) throws JMSException {
        if (message instanceof TextMessage text) {
            request.code('T').text(text.getText());
        } else if (message instanceof BytesMessage bytes) {
            request.code('B').bytes(bytes instanceof JmsBytesMessage own ? own.content() : content(bytes));
        } else if (message instanceof MapMessage map) {
            request.code('M')
                    .entries(map instanceof JmsMapMessage own ? own.entries : entries(map.getMapNames(), map::getObject));
        } else if (message instanceof StreamMessage stream) {
            request.code('S').values(stream instanceof JmsStreamMessage own ? own.items : items(stream));
        } else if (message instanceof JmsObjectMessage own) {
            request.code('O').bytes(own.serialized);
        } else if (message instanceof ObjectMessage object) {
            request.code('O').bytes(JmsObjectMessage.serialize(object.getObject()));
        } else {
            request.code('E');
        }
    }

    private static Map<String, Object> entries(Enumeration<?> names, Getter getter) throws JMSException {
        Map<String, Object> entries = new LinkedHashMap<>();
        while (names.hasMoreElements()) {
            String name = (String) names.nextElement();
            entries.put(name, Conversions.checkItem(getter.get(name)));
        }
        return entries;
    }

    private static byte[] content(BytesMessage message) throws JMSException {
        message.reset();
        byte[] content = new byte[Math.toIntExact(message.getBodyLength())];
        message.readBytes(content);
        return content;
    }

    private static List<Object> items(StreamMessage message) throws JMSException {
        List<Object> items = new ArrayList<>();
        message.reset();
        try {
            while (true) {
                items.add(Conversions.checkItem(message.readObject()));
            }
        } catch (MessageEOFException end) {
            return items;
        }
    }
}
