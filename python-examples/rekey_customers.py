"""Renames customers. Their orders follow them to other buckets."""

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def run(spark: SparkSession) -> DataFrame:
    spark.sql("DROP TABLE IF EXISTS example_orders")
    spark.sql("""
        CREATE TABLE example_orders (id INT, customer STRING)
        TBLPROPERTIES ('bucket' = '4', 'bucket-key' = 'customer')""")
    spark.sql("INSERT INTO example_orders VALUES (1, 'alice'), (2, 'bob'), (3, 'carol')")

    def rename(pairs: list[tuple[str, str]]) -> None:
        renames = spark.createDataFrame(pairs, "old STRING, new STRING")
        merge = renames.mergeInto("example_orders", F.expr("customer = old"))
        merge.whenMatched().update({"customer": F.col("new")}).merge()

    try:
        rename([("alice", "erin"), ("alice", "frank")])
    except PySparkException as error:
        if error.getCondition() != "BUCKETWISE_MERGE_CARDINALITY":
            raise
        rename([("alice", "erin")])

    spark.udf.register("shout", lambda name: name.upper(), "STRING")
    spark.sql("UPDATE example_orders SET customer = shout(customer) WHERE id = :id", {"id": 2})
    return spark.sql("SELECT * FROM example_orders WHERE customer IN ('erin', 'BOB')")


if __name__ == "__main__":
    run(SparkSession.builder.getOrCreate()).show()
