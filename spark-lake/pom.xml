<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.bucketwise</groupId>
    <artifactId>bucketwise-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>bucketwise-spark-lake</artifactId>
  <description>Lake-stream and Hudi tables.</description>

  <dependencies>
    <dependency>
      <groupId>io.bucketwise</groupId>
      <artifactId>bucketwise-spark-extension</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-hive_2.13</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.hudi</groupId>
      <artifactId>hudi-spark4.0-bundle_2.13</artifactId>
      <version>${hudi.version}</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
