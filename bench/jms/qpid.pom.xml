<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trunkline</groupId>
  <artifactId>qpid</artifactId>
  <version>0</version>
  <description>The AMQP client of JmsLoad. Its 1.x line has the javax.jms API, which Debian's ActiveMQ client has too.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.qpid</groupId>
      <artifactId>qpid-jms-client</artifactId>
      <version>1.15.0</version>
    </dependency>
  </dependencies>
</project>
