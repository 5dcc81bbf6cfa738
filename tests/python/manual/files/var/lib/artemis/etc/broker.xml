<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>old</name>
    <acceptors>
      <acceptor name="artemis">tcp://127.0.0.1:61616</acceptor>
    </acceptors>
  </core>
</configuration>
