"""Keeps a type 2 dimension: one MERGE closes a changed row and adds its successor."""

from pyspark.sql import DataFrame, SparkSession


def run(spark: SparkSession) -> DataFrame:
    spark.sql("DROP TABLE IF EXISTS example_addresses")
    spark.sql("""
        CREATE TABLE example_addresses (id INT, city STRING, since INT, until INT)
        TBLPROPERTIES ('bucket' = '4', 'bucket-key' = 'id', 'deletion-vectors.enabled' = 'true')""")
    spark.sql("INSERT INTO example_addresses VALUES (1, 'Oslo', 2020, NULL)")
    moves = [(1, "Rome", 2026), (2, "Lima", 2026)]
    spark.createDataFrame(moves, "id INT, city STRING, year INT").createOrReplaceTempView("moves")

    # A move appears twice: with its key, to close the old row, and without, to be inserted.
    spark.sql("""
        MERGE INTO example_addresses t
        USING (SELECT id AS key, * FROM moves
               UNION ALL
               SELECT NULL, m.* FROM moves m
               JOIN example_addresses a ON a.id = m.id AND a.until IS NULL AND a.city <> m.city) s
        ON t.id = s.key AND t.until IS NULL
        WHEN MATCHED AND t.city <> s.city THEN UPDATE SET until = s.year
        WHEN NOT MATCHED THEN INSERT (id, city, since) VALUES (s.id, s.city, s.year)""")
    return spark.table("example_addresses")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
