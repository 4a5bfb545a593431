package io.bucketwise.catalyst

import org.apache.spark.sql.{Row, SparkSession}
import org.apache.spark.sql.execution.command.LeafRunnableCommand

/** Runs a row-level statement on our engine. */
case class RowLevelCommand(statement: RowLevelStatement) extends LeafRunnableCommand {
  override def run(session: SparkSession): Seq[Row] = throw new UnsupportedOperationException
}
