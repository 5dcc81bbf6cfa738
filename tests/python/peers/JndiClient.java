import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.Session;
import javax.jms.TextMessage;
import javax.naming.InitialContext;

/** Knows nothing but the jndi.properties on its class path. Prints the topic, and the queue's first message. */
public class JndiClient {
    public static void main(String[] arguments) throws Exception {
        InitialContext context = new InitialContext();
        Connection connection = ((ConnectionFactory) context.lookup("ConnectionFactory")).createConnection();
        connection.start();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        Destination queue = (Destination) context.lookup("caf\u00e9 orders=1");
        System.out.println(context.lookup("news"));
        System.out.println(((TextMessage) session.createConsumer(queue).receive()).getText());
        connection.close();
    }
}
