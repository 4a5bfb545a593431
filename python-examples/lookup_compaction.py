"""Compacts a small write without rewriting the history, and reads its changelog."""

from pyspark.sql import DataFrame, SparkSession


def run(spark: SparkSession) -> DataFrame:
    spark.sql("DROP TABLE IF EXISTS example_accounts")
    spark.sql("""
        CREATE TABLE example_accounts (id INT, balance INT)
        TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2',
                       'changelog-producer' = 'lookup', 'write-only' = 'true')""")
    for rows in ("SELECT id, 0 FROM range(10000)", "VALUES (7, 100)"):
        spark.sql(f"INSERT INTO example_accounts {rows}")
        spark.sql("CALL sys.compact_lookup(table => 'example_accounts')").show()
    return spark.read.option("incremental-between", "3,4").table("`example_accounts$audit_log`")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
