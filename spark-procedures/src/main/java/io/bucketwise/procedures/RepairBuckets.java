package io.bucketwise.procedures;

import io.bucketwise.catalyst.AfterCommit;
import io.bucketwise.catalyst.CallError;
import io.bucketwise.engine.BucketCheck;
import io.bucketwise.engine.Counts;
import io.bucketwise.engine.Engine;
import io.bucketwise.engine.Intent;
import io.bucketwise.engine.Repair;
import io.bucketwise.table.Eligibility;
import java.util.List;
import java.util.Locale;
import javax.annotation.Nullable;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.spark.procedure.ProcedureParameter;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.Filter;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.types.DataTypes;

/** {@code sys.repair_buckets}: moves each misplaced row to its bucket, in one commit. */
final class RepairBuckets extends TableProcedure {
  private static final ProcedureParameter DRY_RUN =
      ProcedureParameter.optional("dry_run", DataTypes.BooleanType);
  private static final ProcedureParameter ON_DUPLICATE =
      ProcedureParameter.optional("on_duplicate", DataTypes.StringType);
  private static final String RESULT =
      "num_moved_rows BIGINT, num_files_rewritten BIGINT, num_dropped_rows BIGINT";

  RepairBuckets(TableCatalog catalog) {
    super(catalog, List.of(TABLE, PARTITIONS, WHERE, DRY_RUN, ON_DUPLICATE), RESULT);
  }

  @Override
  List<Object[]> run(Call call) {
    FileStoreTable table = call.table(Eligibility::obstacle);
    Filter<BinaryRow> partitions = call.partitions(table);
    Intent.OnDuplicate onDuplicate = onDuplicate(call.text(ON_DUPLICATE));
    SparkContext spark = call.spark().sparkContext();
    if (call.flag(DRY_RUN, false)) {
      List<BucketCheck.Health> buckets = BucketCheck.run(spark, table, partitions);
      return result(
          buckets.stream().mapToLong(BucketCheck.Health::misplacedRows).sum(),
          buckets.stream().mapToLong(BucketCheck.Health::damagedFiles).sum(),
          0);
    }
    Repair repair = new Repair(partitions, onDuplicate, () -> call.table(Eligibility::obstacle));
    // A repair is no batch of a stream, whatever the session has set.
    Engine.Outcome outcome = Engine.run(spark, table, repair, call.settings().withoutTransaction());
    AfterCommit.changed(call.spark(), table, outcome.messages());
    return result(
        outcome.counts().get(Counts.Figure.NUM_MOVED_ROWS),
        outcome.changedFiles(),
        outcome.counts().get(Counts.Figure.NUM_DELETED_ROWS));
  }

  private static List<Object[]> result(long moved, long files, long dropped) {
    return List.<Object[]>of(new Object[] {moved, files, dropped});
  }

  private static Intent.OnDuplicate onDuplicate(@Nullable String choice) {
    if (choice == null) {
      return Intent.OnDuplicate.FAIL;
    }
    return switch (choice.toLowerCase(Locale.ROOT)) {
      case "keep_placed" -> Intent.OnDuplicate.KEEP_PLACED;
      case "keep_misplaced" -> Intent.OnDuplicate.KEEP_MISPLACED;
      default ->
          throw CallError.INVALID_ARGUMENT.refuse(
              "on_duplicate is '" + choice + "'. Pass 'keep_placed' or 'keep_misplaced'.");
    };
  }
}
