package io.bucketwise.catalyst

import scala.jdk.CollectionConverters._
import scala.util.control.NonFatal

import io.bucketwise.engine.{Counts, Engine}
import io.bucketwise.table.Settings
import org.apache.paimon.spark.write.WriteHelper
import org.apache.paimon.table.FileStoreTable
import org.apache.spark.internal.Logging
import org.apache.spark.sql.{classic, Row, SparkSession}
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.command.LeafRunnableCommand
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.types.LongType

/** Runs a row-level statement on our engine. */
case class RowLevelCommand(statement: RowLevelStatement) extends LeafRunnableCommand {
  private def figures: Seq[Counts.Figure] = Counts.Figure.values.toSeq

  override val output: Seq[Attribute] =
    figures.map(figure => AttributeReference(figure.column, LongType, nullable = false)())

  override lazy val metrics: Map[String, SQLMetric] = figures.map { figure =>
    figure.column -> SQLMetrics.createMetric(SparkSession.active.sparkContext, figure.column)
  }.toMap

  override def run(spark: SparkSession): Seq[Row] = {
    val session = spark.asInstanceOf[classic.SparkSession]
    val context = session.sparkContext
    val planned = new PlannedStatement(session, statement)
    val outcome = Engine.run(context, statement.target.table, planned, Settings.of(conf))
    AfterCommit.run(session, statement.target.relation, outcome)
    figures.foreach(figure => metrics(figure.column).set(outcome.counts.get(figure)))
    val execution = context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(context, execution, metrics.values.toSeq)
    Seq(Row.fromSeq(figures.map(outcome.counts.get)))
  }

  override protected def stringArgs: Iterator[Any] =
    Iterator(statement.operation, statement.target.table.fullName)
}

/** What follows a commit. The statement has succeeded by then, so a failure is only logged. */
object AfterCommit extends Logging {
  def run(session: SparkSession, relation: DataSourceV2Relation, outcome: Engine.Outcome): Unit = {
    val evolved = outcome.table.rowType.getFieldCount != relation.output.size ||
      PaimonTable.unapply(relation).exists(_._2.schema.id != outcome.table.schema.id)
    if (evolved) {
      quietly(PlannedStatement.invalidate(relation))
    }
    if (evolved || !outcome.messages.isEmpty) {
      quietly(TargetReads.recache(session.asInstanceOf[classic.SparkSession], outcome.table))
      // Partition statistics, batch tags and done markers, as after Paimon's own commands.
      quietly(new WriteHelper {
        override val table: FileStoreTable = outcome.table
      }.postCommit(outcome.messages.asScala.toSeq))
    }
  }

  private def quietly(step: => Unit): Unit =
    try step
    catch { case NonFatal(e) => logWarning("A step after the commit failed.", e) }
}
