<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>acceptance</artifactId>
    <version>0</version>
  </parent>
  <artifactId>matrix</artifactId>
  <description>Every protocol to every other.</description>

  <properties>
    <broker.subnet>127.0.9</broker.subnet>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>6.3.3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.qpid</groupId>
      <artifactId>qpid-jms-client</artifactId>
      <version>2.9.0</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>artemis-jakarta-client</artifactId>
      <version>2.42.0</version>
    </dependency>
    <dependency>
      <groupId>org.eclipse.paho</groupId>
      <artifactId>org.eclipse.paho.mqttv5.client</artifactId>
      <version>1.2.5</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <!-- Of the shared sources, only the support classes that these tests use are compiled. -->
          <compileSourceRoots>
            <root>${project.basedir}/src</root>
            <root>${shared.sources}/java</root>
          </compileSourceRoots>
          <testIncludes>
            <include>trunkline/matrix/*.java</include>
          </testIncludes>
          <skipMain>true</skipMain>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
