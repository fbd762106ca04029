<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of the broker that scripts/kafka runs. Nothing is built from this file. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>leat</groupId>
  <artifactId>broker</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <kafka.release>4.4.0</kafka.release>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>${kafka.release}</version>
    </dependency>
    <!-- Kafka leaves the choice of a logger to whoever runs it. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
