package io.bucketwise.engine;

import java.util.List;
import javax.annotation.Nullable;
import org.apache.spark.rdd.RDD;
import io.bucketwise.scan.ReadScope;
import org.apache.spark.sql.catalyst.InternalRow;

/** The queries that find a statement's changes on one snapshot. */
public interface Queries {
  /**
   * A MERGE's source. Each of its unsafe rows has a unique ordinal, then one value for each of the
   * target's {@code keyColumns} that the join requires to be equal to it, then what else is needed.
   *
   * @param prunes false if target rows without a match change too
   * @param joinsByBucket whether the join may rely on both sides being grouped by bucket
   */
  record Source(
      RDD<InternalRow> rows,
      int fieldCount,
      int[] keyColumns,
      boolean prunes,
      boolean joinsByBucket) {}

  /**
   * Rows in the layout of {@link ChangeStream}. Each partition is sorted by locator and has all
   * changes of the files that it names.
   *
   * @param inScanTasks whether the partitions are still those of the scan
   */
  record Changes(RDD<InternalRow> rows, boolean inScanTasks) {}

  /** The target rows that can change or match. */
  ReadScope scope();

  /** What subqueries and the source read of the target. */
  List<ReadScope> subqueryScopes();

  /** Whether the statement deletes exactly the partitions in its scope. */
  boolean deletesPartitions();

  /** Raises the errors that planning would, for a statement that has no file to read. */
  void check();

  @Nullable
  Source source();

  /**
   * With a source on the driver, matches carry its ordinal and there are no inserts. With any other
   * the inserts are among the changes.
   */
  Changes find(TargetScan target, @Nullable Rows source);

  /** New rows in the table's layout, from source rows that matched nothing. Null if none can be. */
  @Nullable
  Rows inserts(Rows unmatched);

  /** Whether a row that another writer upserts matters only if {@link #matches} returns it. */
  boolean canMatch();

  RDD<InternalRow> matches(TargetScan rows, @Nullable Rows source);
}
