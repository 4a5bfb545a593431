import unittest

import stack

EXTENSIONS = [
    "io.delta.sql.DeltaSparkSessionExtension",
    "io.bucketwise.BucketwiseExtensions",
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
]


class NeighboursTest(unittest.TestCase):
    def test_delta_and_iceberg_work_beside_us_and_serve_as_sources(self):
        settings = stack.options("delta", "iceberg") | {
            "spark.sql.extensions": ",".join(EXTENSIONS),
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.databricks.delta.snapshotPartitions": "1",
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.warehouse": stack.directory(),
        }
        with stack.session(settings) as spark:
            spark.sql("""
                CREATE TABLE t (id INT, v INT)
                TBLPROPERTIES ('bucket' = '2', 'bucket-key' = 'id')""")
            for table, provider in (("spark_catalog.default.d", "delta"), ("ice.db.i", "iceberg")):
                spark.sql(f"CREATE TABLE {table} (id INT, v INT) USING {provider}")
                spark.sql(f"INSERT INTO {table} VALUES (1, 1), (2, 2)")
                spark.sql(f"UPDATE {table} SET v = 5 WHERE id = 1")
                spark.sql(f"DELETE FROM {table} WHERE id = 2")
                merged = spark.sql(f"""
                    MERGE INTO t USING {table} s ON t.id = s.id
                    WHEN MATCHED THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT *""")
                self.assertEqual(1, merged.first().num_affected_rows)
                spark.sql(f"MERGE INTO {table} s USING t ON t.id = s.id WHEN MATCHED THEN DELETE")
                self.assertEqual([], stack.rows(spark.table(table)))
            self.assertEqual([(1, 10)], stack.rows(spark.table("t")))
            self.assertEqual(4, spark.sql("CALL ice.system.ancestors_of('db.i')").count())
            self.assertEqual(5, spark.sql("DESCRIBE HISTORY spark_catalog.default.d").count())
            self.assertEqual(1, spark.sql("CALL sys.check_buckets('t')").count())
