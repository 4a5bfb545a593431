package io.bucketwise.it;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Routing under each order of the extensions and each catalog, with and without Hive support. */
class RoutingTest {
  private static final Map<String, String> EXTENSIONS =
      Map.of(
          "ours", "io.bucketwise.BucketwiseExtensions",
          "paimon", "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions");

  @ParameterizedTest
  @CsvSource({
    "ours, false", "ours paimon, false", "paimon ours, false",
    "ours, true", "ours paimon, true", "paimon ours, true"
  })
  void statementsReachOurEngine(String order, boolean hive) throws IOException {
    Lake.stop();
    Path warehouse = Lake.temporaryDirectory();
    System.setProperty("derby.stream.error.file", warehouse.resolve("derby.log").toString());
    SparkSession.Builder builder =
        Lake.builder(warehouse)
            .config(
                "spark.sql.extensions",
                Stream.of(order.split(" ")).map(EXTENSIONS::get).collect(Collectors.joining(",")))
            .config(
                "spark.sql.catalog.spark_catalog", "org.apache.paimon.spark.SparkGenericCatalog")
            .config("spark.sql.catalog.spark_catalog.metastore", "filesystem")
            .config("spark.hadoop.hive.exec.scratchdir", warehouse.resolve("scratch").toString())
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL",
                "jdbc:derby:memory:" + UUID.randomUUID() + ";create=true");
    try (SparkSession spark = (hive ? builder.enableHiveSupport() : builder).getOrCreate()) {
      for (String catalog : List.of("lake", "stock", "spark_catalog")) {
        Lake lake =
            new Lake(spark, catalog, catalog.equals("spark_catalog") ? "default" : catalog + "_db");
        lake.sql(
            "CREATE TABLE t (id INT, name STRING) USING paimon TBLPROPERTIES ('bucket' = '4', 'bucket-key' = 'name')");
        lake.sql("RESET");
        lake.spark.conf().set("spark.paimon.write.use-v2-write", catalog.equals("stock"));
        lake.sql("INSERT INTO t VALUES (1, 'alice'), (2, 'alice'), (3, 'alice')");
        assertEquals(1, lake.figure("UPDATE t SET name = 'erin' WHERE id = 1", "num_moved_rows"));
        assertEquals(
            1,
            lake.figure(
                "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 2 id, 'erin' name, 7 age) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
                "num_moved_rows"));
        assertEquals(1, lake.figure("DELETE FROM t WHERE id = 3", "num_deleted_rows"));
        assertEquals(
            List.of("1 erin NULL", "2 erin 7"), lake.rows("SELECT * FROM t WHERE name = 'erin'"));
      }
      assertEquals(4, spark.sql("CALL lake.sys.check_buckets('lake_db.t')").first().getInt(2));
    }
  }
}
