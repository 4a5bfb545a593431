package io.bucketwise.catalyst

import io.bucketwise.commit.InsertGate
import io.bucketwise.table.{Eligibility, RestrictedTable, Settings}
import org.apache.paimon.table.FileStoreTable
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern.COMMAND
import org.apache.spark.sql.execution.command.ExplainCommand
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.types.{BooleanType, DataType}

/**
 * Takes UPDATE, DELETE and MERGE from Paimon, in two steps. First it swaps the table for a
 * [[Target]] and wraps the condition in a [[Hold]]: Spark then resolves names, but neither Spark
 * nor Paimon aligns or rewrites the statement. Once all else is resolved, it emits our command.
 */
class RouteRowLevel(session: SparkSession) extends Rule[LogicalPlan] {

  override def apply(plan: LogicalPlan): LogicalPlan =
    plan.resolveOperatorsUpWithPruning(_.containsPattern(COMMAND)) {
      case explain: ExplainCommand if explain.logicalPlan.exists(RouteRowLevel.isRowLevel) =>
        ExplainRowLevel(explain)
      case statement if RouteRowLevel.isRowLevel(statement) && statement.childrenResolved =>
        RouteRowLevel.refuseIfRestricted(statement.children.head, "A row-level statement")
        statement.children.head match {
          case PaimonTable(relation, table) if Settings.enabled(conf) =>
            if (obstacle(statement, table).isEmpty) {
              hold(statement, relation, InsertGate.remove(table))
            } else {
              HandedBack.refuseIfUnsafe(statement, table)
              statement
            }
          case _ if isHeldAndResolved(statement) => RowLevelCommand(Alignment.align(statement))
          case _ => statement
        }
    }

  private def obstacle(statement: LogicalPlan, table: FileStoreTable) = statement match {
    case MergeIntoTable(_, _, _, Seq(), _, Seq(), _) => Eligibility.insertObstacle(table)
    case _ => Eligibility.obstacle(table)
  }

  private def isHeldAndResolved(statement: LogicalPlan): Boolean =
    statement.expressions.exists(_.isInstanceOf[Hold]) && statement.expressions.forall {
      case held: Hold => held.child.resolved
      case other => other.resolved
    }

  private def hold(
      statement: LogicalPlan,
      relation: DataSourceV2Relation,
      table: FileStoreTable): LogicalPlan = {
    Eligibility.requireLatest(table)
    val (named, columns) = relation.output.partition(MetadataAttribute.unapply(_).isDefined)
    val metadata = named ++ relation.metadataOutput.filterNot(a => named.exists(_.name == a.name))
    val stored = Target(relation.copy(output = columns), table, None, columns, metadata)
    def swap(target: Target) = statement.children.head.transformUp {
      case _: DataSourceV2Relation => target
    }
    statement match {
      case DeleteFromTable(_, condition) => DeleteFromTable(swap(stored), Hold(condition))
      case UpdateTable(_, assignments, condition) =>
        val held = Hold(condition.getOrElse(Literal.TrueLiteral))
        UpdateTable(swap(stored), assignments.map(withoutSparkCast), Some(held))
      case merge: MergeIntoTable =>
        val columns = new MergeColumns(merge, stored, session)
        merge.copy(
          targetTable = swap(columns.target),
          mergeCondition = Hold(merge.mergeCondition, columns.starClauses, columns.evolves),
          matchedActions = merge.matchedActions.map(columns.expandStar),
          notMatchedActions = merge.notMatchedActions.map(columns.expandStar))
    }
  }

  /** Spark has already cast the values of a simple aliased UPDATE, and structs by position. */
  private def withoutSparkCast(assignment: Assignment): Assignment = assignment.value match {
    case cast: Cast if cast.getTagValue(Cast.BY_TABLE_INSERTION).isDefined =>
      assignment.copy(value = cast.child)
    case _ => assignment
  }
}

object RouteRowLevel {
  def refuseIfRestricted(target: LogicalPlan, operation: String): Unit =
    target.collect { case relation: DataSourceV2Relation => relation.table }.foreach {
      case table: RestrictedTable => throw table.refuse(operation)
      case _ =>
    }
  def isRowLevel(plan: LogicalPlan): Boolean = plan match {
    case _: UpdateTable | _: DeleteFromTable | _: MergeIntoTable => true
    case _ => false
  }
}

/**
 * Keeps a statement unresolved, and carries what its expanded text no longer shows.
 *
 * @param starClauses the positions of the WHEN MATCHED clauses that were `UPDATE SET *`
 */
case class Hold(child: Expression, starClauses: Set[Int] = Set.empty, evolves: Boolean = false)
  extends UnaryExpression
  with Unevaluable {
  override lazy val resolved: Boolean = false
  override def dataType: DataType = BooleanType
  override protected def withNewChildInternal(newChild: Expression): Hold = copy(child = newChild)
}
