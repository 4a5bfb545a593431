<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.bucketwise</groupId>
    <artifactId>bucketwise-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>bucketwise-fluss-local</artifactId>
  <description>Starts a Fluss cluster on loopback, for the shell, the benchmark and the tests.</description>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <!-- The servers run in JVMs of their own, on these jars alone. -->
          <execution>
            <id>server</id>
            <phase>process-resources</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.build.directory}/server</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>org.apache.fluss</groupId>
                  <artifactId>fluss-server</artifactId>
                  <version>0.9.1-incubating</version>
                </artifactItem>
                <artifactItem>
                  <groupId>org.slf4j</groupId>
                  <artifactId>slf4j-simple</artifactId>
                  <version>1.7.36</version>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
