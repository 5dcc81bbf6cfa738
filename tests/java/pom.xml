<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trunkline</groupId>
  <artifactId>acceptance</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <description>One set of tests, in src/, that each module runs with its own generation of the ActiveMQ client.</description>

  <modules>
    <module>amqp</module>
    <module>artemis</module>
    <module>jakarta</module>
    <module>javax</module>
    <module>enterprise</module>
    <module>matrix</module>
    <module>corba</module>
    <module>../../java</module>
    <module>provider</module>
    <module>provider-javax</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
    <shared.sources>${project.basedir}/../src</shared.sources>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.13.4</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
    </dependency>
    <!-- The Joram tests are written for JUnit 3. -->
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>

  <build>
    <testResources>
      <testResource>
        <directory>${shared.sources}/resources</directory>
      </testResource>
    </testResources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <parameters>true</parameters>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.3</version>
        <configuration>
          <!-- The heap holds a few copies of the 100 MB message. XStream reads and writes exceptions by reflection. -->
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g --add-opens java.base/java.lang=ALL-UNNAMED --add-opens java.base/java.util=ALL-UNNAMED --add-opens java.transaction.xa/javax.transaction.xa=ALL-UNNAMED</argLine>
          <trimStackTrace>true</trimStackTrace>
          <runOrder>alphabetical</runOrder>
          <systemPropertyVariables>
            <repository>${project.basedir}/../../..</repository>
            <broker.logs>${project.build.directory}/broker-logs</broker.logs>
            <broker.subnet>${broker.subnet}</broker.subnet>
            <org.apache.activemq.SERIALIZABLE_PACKAGES>java.lang,java.util,org.apache.activemq,org.fusesource.hawtbuf,com.thoughtworks.xstream.mapper,javax.jms,jakarta.jms,javax.transaction.xa</org.apache.activemq.SERIALIZABLE_PACKAGES>
            <org.slf4j.simpleLogger.logFile>${project.build.directory}/client.log</org.slf4j.simpleLogger.logFile>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
