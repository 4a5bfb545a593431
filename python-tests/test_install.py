import re
import subprocess
import unittest
import zipfile
from pathlib import Path

import stack

TARGET = stack.ROOT / "spark-runtime/target"


def spark_sql(settings, script):
    path = Path(stack.directory(), "script.sql")
    path.write_text(script)
    scratch = {"spark.hadoop.hive.exec.scratchdir": stack.directory()}
    command = [stack.SPARK_HOME / "bin/spark-sql", *stack.as_arguments(settings | scratch)]
    return subprocess.run([*command, "-f", path], cwd=path.parent, capture_output=True, text=True)


class InstallTest(unittest.TestCase):
    def test_spark_sql_runs_the_quickstart_and_each_procedure(self):
        procedures = (stack.ROOT / "docs/procedures.md").read_text()
        script = (stack.ROOT / "docs/quickstart.sql").read_text()
        script += "".join(re.findall(r"```sql\n(.*?)```", procedures, re.DOTALL))
        result = spark_sql(stack.lake_options(), script)
        self.assertEqual(0, result.returncode, result.stderr)
        for line in (
            "1\terin\t10\t1",
            "cached lookup",
            "visits\tfalse\ttrue",
            "visits\ttrue\tfalse",
        ):
            self.assertIn(line, result.stdout)

    def test_packages_finds_the_artifact_with_no_other_dependency(self):
        repository = Path(stack.directory())
        poms = {"spark-runtime": TARGET / "reduced-pom.xml", "parent": stack.ROOT / "pom.xml"}
        for module, pom in poms.items():
            home = repository / f"io/bucketwise/bucketwise-{module}/0.1.0"
            home.mkdir(parents=True)
            (home / f"bucketwise-{module}-0.1.0.pom").write_bytes(pom.read_bytes())
        jar = Path(stack.runtime_jar())
        (repository / "io/bucketwise/bucketwise-spark-runtime/0.1.0" / jar.name).symlink_to(jar)
        ivy = repository / "ivy.xml"
        ivy.write_text(
            '<ivysettings><settings defaultResolver="only"/><resolvers>'
            f'<ibiblio name="only" m2compatible="true" root="file:{repository}"/>'
            "</resolvers></ivysettings>"
        )
        settings = stack.options() | {
            "spark.jars": ",".join(stack.jars("paimon")),
            "spark.jars.packages": "io.bucketwise:bucketwise-spark-runtime:0.1.0",
            "spark.jars.ivySettings": str(ivy),
            "spark.jars.ivy": stack.directory(),
        }
        with stack.session(settings) as spark:
            spark.sql("CREATE TABLE t (id INT) TBLPROPERTIES ('bucket' = '2', 'bucket-key' = 'id')")
            self.assertIn("Bucketwise DELETE", spark.sql("EXPLAIN DELETE FROM t").first()[0])

    def test_a_missing_paimon_jar_is_named_at_start_up(self):
        result = spark_sql(stack.options() | {"spark.jars": stack.runtime_jar()}, "SELECT 1;")
        self.assertNotEqual(0, result.returncode)
        self.assertIn("Add org.apache.paimon:paimon-spark-4.0_2.13", result.stderr)

    def test_there_are_sources_and_javadoc_jars(self):
        for classifier, suffix in (("sources", "java"), ("javadoc", "html")):
            (jar,) = TARGET.glob(f"attached/*-{classifier}.jar")
            self.assertIn(
                f"io/bucketwise/BucketwiseCatalog.{suffix}", zipfile.ZipFile(jar).namelist()
            )
