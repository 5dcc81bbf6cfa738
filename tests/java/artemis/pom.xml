<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>acceptance</artifactId>
    <version>0</version>
  </parent>
  <artifactId>artemis</artifactId>
  <packaging>pom</packaging>
  <description>The shared JMS suites and those in src/, renamed for each client of the Core protocol.</description>

  <modules>
    <module>jakarta</module>
    <module>javax</module>
    <module>hornetq</module>
  </modules>

  <properties>
    <artemis.version>2.42.0</artemis.version>
    <shared.sources>${project.basedir}/../../src</shared.sources>
    <renamed.sources>${project.build.directory}/renamed-sources</renamed.sources>
    <jms.package>javax.jms</jms.package>
    <client.package>org.apache.activemq.artemis</client.package>
    <client.prefix>ActiveMQ</client.prefix>
    <shared.tests>**/Acknowledgement* **/Connection* **/ContentTest* **/Durable* **/JoramTest* **/MessageContentTest* **/MessageGroupTest* **/ProducerTest* **/Queue* **/RestartTest* **/SelectorTest* **/TemporaryDestinationTest* **/Topic* **/Transaction* **/Xa*</shared.tests>
    <address.query>addressQuery</address.query>
    <own.tests>**/core/*</own.tests>
  </properties>

  <build>
    <testSourceDirectory>${renamed.sources}</testSourceDirectory>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-antrun-plugin</artifactId>
          <version>3.1.0</version>
          <executions>
            <execution>
              <id>rename-client</id>
              <phase>generate-test-sources</phase>
              <goals>
                <goal>run</goal>
              </goals>
              <configuration>
                <target>
                  <delete quiet="true" dir="${renamed.sources}"/>
                  <copy todir="${renamed.sources}" encoding="UTF-8" preservelastmodified="true">
                    <fileset dir="${shared.sources}/java" includes="**/support/* ${shared.tests}"
                             excludes="**/StockClient.java **/Advisories.java **/RawOpenWire.java **/CyclonePeer.java"/>
                    <fileset dir="${project.basedir}/../src" includes="**/support/* ${own.tests}"/>
                    <filterchain>
                      <tokenfilter>
                        <replacestring from="jakarta.jms" to="${jms.package}"/>
                        <replacestring from="getPhysicalName" to="getName"/>
                        <replacestring from="addressQuery" to="${address.query}"/>
                        <replacestring from="activemq.ActiveMQSession.INDIVIDUAL"
                                       to="activemq.artemis.api.jms.ActiveMQJMSConstants.INDIVIDUAL"/>
                        <replaceregex pattern="activemq(\.command)?\.ActiveMQ" replace="activemq.artemis.jms.client.ActiveMQ"/>
                        <replacestring from="org.apache.activemq.artemis" to="${client.package}"/>
                        <replaceregex pattern="\bActiveMQ(?=[A-Z])" replace="${client.prefix}" flags="g"/>
                      </tokenfilter>
                    </filterchain>
                  </copy>
                  <copy todir="${renamed.sources}" preservelastmodified="true">
                    <fileset dir="${project.basedir}/src" erroronmissingdir="false"/>
                  </copy>
                </target>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <!-- The clients' jars name annotations and other jars that they do not bring. -->
          <compilerArgs combine.self="override">
            <arg>-Xlint:all,-classfile,-path</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <systemPropertyVariables>
            <repository>${project.basedir}/../../../..</repository>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- ActiveMQ Classic does not speak Core. -->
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
