"""Creates a bucketed Hudi table, and fills it through its Fluss stream."""

from pyspark.sql import DataFrame, SparkSession


def run(spark: SparkSession) -> DataFrame:
    spark.sql("""
        CREATE TABLE example_trips (id INT, city STRING)
        TBLPROPERTIES ('table.datalake.format' = 'hudi', 'primary-key' = 'id', 'bucket' = '2',
                       'table.datalake.enabled' = 'true')""")
    spark.sql("INSERT INTO example_trips VALUES (1, 'Oslo'), (2, 'Rome')")
    spark.sql("CALL sys.tier_lakestream(table => 'example_trips')").show()
    return spark.table("example_trips").select("id", "city")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
