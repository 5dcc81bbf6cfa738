<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>acceptance</artifactId>
    <version>0</version>
  </parent>
  <artifactId>corba</artifactId>
  <description>CORBA's services, with JacORB as the client.</description>

  <properties>
    <broker.subnet>127.0.28</broker.subnet>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.jacorb</groupId>
      <artifactId>jacorb</artifactId>
      <version>3.9</version>
      <exclusions>
        <exclusion>
          <groupId>org.slf4j</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- For the stubs of the services. -->
    <dependency>
      <groupId>org.jacorb</groupId>
      <artifactId>jacorb-services</artifactId>
      <version>3.9</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The JDK has had no javax.rmi.CORBA since version 11. -->
    <dependency>
      <groupId>org.jboss.spec.javax.rmi</groupId>
      <artifactId>jboss-rmi-api_1.0_spec</artifactId>
      <version>1.0.6.Final</version>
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
            <include>trunkline/corba/*.java</include>
          </testIncludes>
          <skipMain>true</skipMain>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
