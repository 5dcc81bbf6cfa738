package trunkline.jms;

import jakarta.jms.ConnectionMetaData;
import jakarta.jms.Message;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Objects;

/** What a connection says of JMS and of its provider. */
final class MetaData implements ConnectionMetaData {
    private static final boolean IS_JAKARTA = Message.class.getName().startsWith("jakarta");
    /** The jar's manifest has it. */
    private static final String VERSION =
            Objects.requireNonNullElse(MetaData.class.getPackage().getImplementationVersion(), "0.0");

    @Override
    public String getJMSVersion() {
        return getJMSMajorVersion() + "." + getJMSMinorVersion();
    }

    @Override
    public int getJMSMajorVersion() {
        return IS_JAKARTA ? 3 : 2;
    }

    @Override
    public int getJMSMinorVersion() {
        return IS_JAKARTA ? 1 : 0;
    }

    @Override
    public String getJMSProviderName() {
        return "Trunkline";
    }

    @Override
    public String getProviderVersion() {
        return VERSION;
    }

    @Override
    public int getProviderMajorVersion() {
        return Integer.parseInt(VERSION.split("\\D")[0]);
    }

    @Override
    public int getProviderMinorVersion() {
        return Integer.parseInt(VERSION.split("\\D")[1]);
    }

    @Override
    public Enumeration<String> getJMSXPropertyNames() {
        return Collections.enumeration(List.of("JMSXGroupID", "JMSXGroupSeq", "JMSXDeliveryCount"));
    }
}
