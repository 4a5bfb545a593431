"""Statements, a repair and a lookup compaction that must work wherever tables are stored."""

from concurrent.futures import ThreadPoolExecutor

from stack import rows

KINDS = {
    "plain": "'bucket-key' = 'id'",
    "vectors": "'bucket-key' = 'id', 'deletion-vectors.enabled' = 'true'",
    "keyed": "'primary-key' = 'id', 'changelog-producer' = 'lookup', 'write-only' = 'true'",
}


def run(test, spark, database):
    spark.sql(f"CREATE DATABASE {database}")
    spark.sql(f"USE {database}")
    for name, kind in KINDS.items():
        spark.sql(f"CREATE TABLE {name} (id INT, v INT) TBLPROPERTIES ('bucket' = '3', {kind})")
        spark.sql(f"INSERT INTO {name} SELECT id, 0 FROM range(20)")
        spark.sql(f"UPDATE {name} SET id = -id WHERE id < 10")
        spark.sql(f"""
            MERGE INTO {name} t USING (SELECT id, 1 v FROM range(18, 22)) s ON t.id = s.id
            WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *""")
        totals = spark.sql(f"SELECT count(*), sum(id), sum(v) FROM {name}")
        test.assertEqual([(20, 104, 2)], rows(totals), name)

    compacted = spark.sql("CALL sys.compact_lookup('keyed')").collect()
    test.assertEqual(20, sum(bucket.num_changelog_rows for bucket in compacted))
    spark.sql("ALTER TABLE plain ALTER COLUMN id TYPE BIGINT")
    test.assertGreater(spark.sql("CALL sys.repair_buckets('plain')").first().num_moved_rows, 0)
    test.assertEqual(3, spark.sql("SELECT * FROM plain WHERE id IN (-5, -6, -7)").count())

    increment = f"UPDATE {spark.catalog.currentCatalog()}.{database}.plain SET v = v + 1"
    with ThreadPoolExecutor(2) as writers:
        list(writers.map(spark.sql, [increment] * 4))
    test.assertEqual([(82,)], rows(spark.sql("SELECT sum(v) FROM plain")))
