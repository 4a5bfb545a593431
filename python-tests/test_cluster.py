import os
import signal
import subprocess
import unittest
from pathlib import Path

import stack
import workout


def kill_own_executor_once(marker):
    """A UDF that returns its argument. Its worker is a child of the executor's daemon."""

    def udf(value):
        if value >= 0 and not os.path.exists(marker):
            Path(marker).touch()
            parent = ["ps", "-o", "ppid=", "-p", str(os.getppid())]
            os.kill(int(subprocess.check_output(parent)), signal.SIGKILL)
        return value

    return udf


class ClusterTest(unittest.TestCase):
    """local-cluster is a standalone master and two workers, each with an executor process."""

    def check(self, serializer):
        cluster = {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.bucketwise.broadcastThreshold": "0",
            "spark.bucketwise.driverBufferSize": "0",
        }
        with stack.session(stack.options() | cluster | serializer) as spark:
            workout.run(self, spark, "db")
            marker = os.path.join(stack.directory(), "killed")
            spark.udf.register("fatal", kill_own_executor_once(marker), "INT")
            spark.sql("""
                MERGE INTO vectors t USING (SELECT id FROM range(-20, 30)) s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET id = t.id + 100, v = fatal(t.v) + 1""")
            self.assertTrue(os.path.exists(marker))
            totals = spark.sql("SELECT count(*), sum(id), sum(v) FROM vectors")
            self.assertEqual([(20, 2104, 22)], stack.rows(totals))

    def test_with_java_serialization(self):
        self.check({})

    def test_with_kryo(self):
        self.check(stack.KRYO)
