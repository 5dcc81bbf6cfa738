<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trunkline</groupId>
    <artifactId>acceptance</artifactId>
    <version>0</version>
  </parent>
  <artifactId>provider-javax</artifactId>
  <description>The provider's other jar, which has the same sources.</description>

  <dependencies>
    <dependency>
      <groupId>trunkline</groupId>
      <artifactId>trunkline-jms-javax</artifactId>
      <version>0.1.0</version>
    </dependency>
  </dependencies>

  <build>
    <testSourceDirectory>src</testSourceDirectory>
  </build>
</project>
