<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.bucketwise</groupId>
    <artifactId>bucketwise-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>bucketwise-spark-it</artifactId>
  <description>Integration tests on a real SparkSession.</description>

  <dependencies>
    <dependency>
      <groupId>io.bucketwise</groupId>
      <artifactId>bucketwise-spark-catalog</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-hive_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
