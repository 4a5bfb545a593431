package io.bucketwise.catalyst

import scala.jdk.CollectionConverters._

import io.bucketwise.engine.{Intent, Queries, Statement}
import io.bucketwise.scan.SnapshotFiles
import io.bucketwise.table.Settings
import org.apache.paimon.schema.TableSchema
import org.apache.paimon.spark.SparkTable
import org.apache.paimon.table.FileStoreTable
import org.apache.spark.sql.catalyst.optimizer.ComputeCurrentTime
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.TableCatalog
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

/** Presents a statement to the engine. */
private[catalyst] class PlannedStatement(session: SparkSession, statement: RowLevelStatement)
  extends Statement {

  override def intent: Intent = {
    val actions = statement.targetClauses.map {
      case update: UpdateClause => new Intent.Action(update.columns.toArray)
      case _ => new Intent.Action(null)
    }
    new Intent(
      statement.operation,
      new java.util.ArrayList(actions.asJava),
      statement.assignedColumns.toArray,
      statement.carriedColumns.toArray,
      statement.deletesEveryMatch,
      new JoinKeys(statement).provesInsertsNew,
      null)
  }

  override def evolvedSchema: TableSchema = statement.target.evolvedSchema.orNull

  override def reloadTable(): FileStoreTable = {
    val relation = statement.target.relation
    PlannedStatement.invalidate(relation)
    val reloaded = relation.catalog.zip(relation.identifier).collect {
      case (catalog: TableCatalog, name) => catalog.loadTable(name).asInstanceOf[SparkTable]
    }
    reloaded.fold(statement.target.table.copyWithLatestSchema)(
      _.getTable.asInstanceOf[FileStoreTable])
  }

  override def pin(snapshot: SnapshotFiles, settings: Settings): Queries = {
    val reads = new TargetReads(session, snapshot, settings)
    // One time for the whole statement, though it runs as several queries.
    val pinned = statement.rewritten(plan => reads.pin(ComputeCurrentTime(plan)))
    new StatementQueries(session, pinned, snapshot.table, reads.scopes, settings)
  }
}

private[catalyst] object PlannedStatement {
  def invalidate(relation: DataSourceV2Relation): Unit =
    relation.catalog.zip(relation.identifier).foreach {
      case (catalog: TableCatalog, name) => catalog.invalidateTable(name)
      case _ =>
    }
}
