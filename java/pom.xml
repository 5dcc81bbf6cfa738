<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trunkline</groupId>
  <artifactId>trunkline-jms-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>A JMS provider on Trunkline's Rust client. The sources in src/ make a jar for each JMS namespace.</description>

  <modules>
    <module>jakarta</module>
    <module>javax</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
    <!-- Where cargo has put the library of crates/jni. With native.optional, a jar may lack it. -->
    <native.directory>${project.basedir}/../../target/release</native.directory>
    <!-- Each module turns this off. -->
    <gathers.nothing>true</gathers.nothing>
  </properties>

  <build>
    <sourceDirectory>${project.build.directory}/sources</sourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>gather</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <skip>${gathers.nothing}</skip>
              <target>
                <property name="library" location="${native.directory}/libtrunkline_jni.so"/>
                <fail message="${library} is missing; cargo builds it as the package trunkline-jni">
                  <condition>
                    <not>
                      <or>
                        <available file="${library}"/>
                        <isset property="native.optional"/>
                      </or>
                    </not>
                  </condition>
                </fail>
                <copy file="${library}" todir="${project.build.outputDirectory}/trunkline/jms/${os.arch}"
                      overwrite="true" failonerror="false" quiet="true"/>
                <!-- This removes the copies of deleted sources. -->
                <delete quiet="true">
                  <fileset dir="${project.build.sourceDirectory}" erroronmissingdir="false">
                    <present present="srconly" targetdir="${project.basedir}/../src"/>
                  </fileset>
                </delete>
                <copy todir="${project.build.sourceDirectory}" encoding="UTF-8" granularity="0">
                  <fileset dir="${project.basedir}/../src"/>
                  <filterchain>
                    <replacestring from="jakarta.jms" to="${jms.package}"/>
                  </filterchain>
                </copy>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.3</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
            <manifestEntries>
              <Automatic-Module-Name>trunkline.jms</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
