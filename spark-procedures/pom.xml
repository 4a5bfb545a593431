<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.bucketwise</groupId>
    <artifactId>bucketwise-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>bucketwise-spark-procedures</artifactId>
  <description>The CALL procedures.</description>

  <dependencies>
    <dependency>
      <groupId>io.bucketwise</groupId>
      <artifactId>bucketwise-spark-lake</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
