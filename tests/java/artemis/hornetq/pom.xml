<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>artemis</artifactId>
    <version>0</version>
  </parent>
  <artifactId>artemis-hornetq</artifactId>

  <properties>
    <client.package>org.hornetq</client.package>
    <client.prefix>HornetQ</client.prefix>
    <shared.tests>**/Durable* **/JoramTest* **/Topic* **/Transaction* **/XaTest*</shared.tests>
    <address.query>bindingQuery</address.query>
    <own.tests>**/Jms2Test* **/LargeMessageTest* **/ReattachmentTest*</own.tests>
    <broker.subnet>127.0.23</broker.subnet>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.hornetq</groupId>
      <artifactId>hornetq-jms-client</artifactId>
      <version>2.4.7.Final</version>
    </dependency>
    <!-- For the JNDI context of Joram's tests, and the other end of a crossing. -->
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>5.19.7</version>
    </dependency>
    <dependency>
      <groupId>org.fusesource.joram-jms-tests</groupId>
      <artifactId>joram-jms-tests</artifactId>
      <version>1.0</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
