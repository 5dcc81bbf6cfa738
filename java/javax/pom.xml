<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>trunkline-jms-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trunkline-jms-javax</artifactId>

  <properties>
    <jms.package>javax.jms</jms.package>
    <gathers.nothing>false</gathers.nothing>
  </properties>

  <dependencies>
    <dependency>
      <groupId>jakarta.jms</groupId>
      <artifactId>jakarta.jms-api</artifactId>
      <version>2.0.3</version>
    </dependency>
  </dependencies>
</project>
