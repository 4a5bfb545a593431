"""Plots a table's buckets with their misplaced rows, and repairs it."""

from matplotlib.figure import Figure
from pyspark.sql import DataFrame, SparkSession


def run(spark: SparkSession, picture: str = "buckets.png") -> DataFrame:
    spark.sql("DROP TABLE IF EXISTS example_readings")
    spark.sql("""
        CREATE TABLE example_readings (sensor INT)
        TBLPROPERTIES ('bucket' = '7', 'bucket-key' = 'sensor')""")
    spark.sql("INSERT INTO example_readings SELECT id FROM range(-20, 80)")
    # Negative numbers hash differently as BIGINT, so this misplaces rows.
    spark.sql("ALTER TABLE example_readings ALTER COLUMN sensor TYPE BIGINT")

    buckets = spark.sql("CALL sys.check_buckets(table => 'example_readings')").collect()
    figure = Figure()
    axes = figure.subplots()
    for column in ("num_rows", "num_misplaced_rows"):
        axes.bar([row.bucket for row in buckets], [row[column] for row in buckets], label=column)
    axes.set(xlabel="bucket", ylabel="rows")
    axes.legend()
    figure.savefig(picture)

    spark.sql("CALL sys.repair_buckets(table => 'example_readings')")
    return spark.sql("SELECT * FROM example_readings WHERE sensor IN (-5, -6, -7)")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
