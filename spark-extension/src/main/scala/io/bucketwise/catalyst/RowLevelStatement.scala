package io.bucketwise.catalyst

import org.apache.paimon.Snapshot.Operation
import org.apache.paimon.schema.TableSchema
import org.apache.paimon.table.FileStoreTable
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

/**
 * A resolved and checked UPDATE, DELETE or MERGE. UPDATE and DELETE have no source and one
 * unconditional matched clause. Expressions name only `columns`, `metadataColumns` and the source's
 * output.
 *
 * @param relation the target as Spark first resolved it, with Paimon's SparkTable
 * @param table the target with the session's options, under its stored schema
 * @param evolvedSchema the schema that the statement commits, if it changes it
 * @param columns one attribute per column of the evolved (or else the stored) schema, in order
 * @param metadataColumns those of Paimon's metadata columns that the statement names
 * @param condition the WHERE or ON condition
 */
case class RowLevelStatement(
    operation: Operation,
    relation: DataSourceV2Relation,
    table: FileStoreTable,
    evolvedSchema: Option[TableSchema],
    columns: Seq[AttributeReference],
    metadataColumns: Seq[AttributeReference],
    source: Option[LogicalPlan],
    condition: Expression,
    matched: Seq[Clause],
    notMatched: Seq[Clause],
    notMatchedBySource: Seq[Clause])

/** One WHEN clause. Values are keyed by column position, and already cast and checked. */
sealed trait Clause {
  def condition: Expression
  def values: Map[Int, Expression]
}

/** Has values only for the top-level columns that it assigns. */
case class UpdateClause(condition: Expression, values: Map[Int, Expression]) extends Clause

/** Has a value for every column. */
case class InsertClause(condition: Expression, values: Map[Int, Expression]) extends Clause

case class DeleteClause(condition: Expression) extends Clause {
  override def values: Map[Int, Expression] = Map.empty
}
