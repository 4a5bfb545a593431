"""Writes to a table's Fluss stream, reads the freshest rows, and tiers them into Paimon."""

from pyspark.sql import DataFrame, SparkSession


def run(spark: SparkSession) -> DataFrame:
    spark.sql("""
        CREATE TABLE IF NOT EXISTS example_clicks (id INT, page STRING)
        TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2', 'table.datalake.enabled' = 'true')""")
    spark.sql("INSERT INTO example_clicks VALUES (1, 'home'), (2, 'cart')")
    spark.table("`example_clicks$rt`").show()
    spark.sql("CALL sys.tier_lakestream(table => 'example_clicks')").show()
    return spark.table("example_clicks")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
