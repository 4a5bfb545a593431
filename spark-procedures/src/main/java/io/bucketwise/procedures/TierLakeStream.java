package io.bucketwise.procedures;

import io.bucketwise.lakestream.Tiering;
import java.util.List;
import org.apache.paimon.spark.procedure.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.types.DataTypes;

/** {@code sys.tier_lakestream}: moves the stream's new records into the lake. */
final class TierLakeStream extends TableProcedure {
  private static final ProcedureParameter SKIP_EXPIRED =
      ProcedureParameter.optional("skip_expired", DataTypes.BooleanType);
  private static final String RESULT =
      "num_records BIGINT, num_buckets BIGINT, num_skipped_offsets BIGINT";

  TierLakeStream(TableCatalog catalog) {
    super(catalog, List.of(TABLE, SKIP_EXPIRED), RESULT);
  }

  @Override
  List<Object[]> run(Call call) {
    Tiering.Moved moved =
        call.streams().tiering(call.tableName()).tier(call.flag(SKIP_EXPIRED, false));
    return List.<Object[]>of(
        new Object[] {moved.records(), moved.buckets(), moved.skippedOffsets()});
  }
}
