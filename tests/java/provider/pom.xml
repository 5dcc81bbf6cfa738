<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>acceptance</artifactId>
    <version>0</version>
  </parent>
  <artifactId>provider</artifactId>
  <description>Trunkline's own JMS provider, mostly with no broker.</description>

  <properties>
    <broker.subnet>127.0.21</broker.subnet>
  </properties>

  <dependencies>
    <dependency>
      <groupId>trunkline</groupId>
      <artifactId>trunkline-jms-jakarta</artifactId>
      <version>0.1.0</version>
    </dependency>
    <!-- The shared support classes need it. -->
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>6.3.3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq.tooling</groupId>
      <artifactId>activemq-joram-jms-tests</artifactId>
      <version>6.2.8</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <testResources>
      <testResource>
        <directory>resources</directory>
      </testResource>
      <testResource>
        <directory>${shared.sources}/resources</directory>
        <excludes>
          <exclude>provider.properties</exclude>
        </excludes>
      </testResource>
    </testResources>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.basedir}/src</root>
                <root>${shared.sources}/java</root>
              </compileSourceRoots>
              <testIncludes>
                <include>trunkline/provider/*.java</include>
                <include>trunkline/JoramTest.java</include>
              </testIncludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <includes>
            <include>trunkline/provider/*Test.java</include>
          </includes>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- Nothing here concerns ActiveMQ. -->
      <id>activemq</id>
      <activation>
        <property>
          <name>env.BROKER</name>
          <value>activemq</value>
        </property>
      </activation>
      <properties>
        <skipTests>true</skipTests>
      </properties>
    </profile>
  </profiles>
</project>
