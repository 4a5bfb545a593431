package io.bucketwise.procedures;

import io.bucketwise.lakestream.LakeStreams;
import java.util.List;
import org.apache.paimon.spark.procedure.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.types.DataTypes;

/** {@code sys.enable_lakestream} and {@code sys.disable_lakestream}. */
final class SwitchLakeStream extends TableProcedure {
  private static final ProcedureParameter TIER =
      ProcedureParameter.optional("tier", DataTypes.BooleanType);
  private static final String RESULT =
      "table STRING, enabled_before BOOLEAN, enabled_after BOOLEAN, note STRING";

  private final boolean enable;

  SwitchLakeStream(TableCatalog catalog, boolean enable) {
    super(catalog, enable ? List.of(TABLE) : List.of(TABLE, TIER), RESULT);
    this.enable = enable;
  }

  @Override
  List<Object[]> run(Call call) {
    LakeStreams.Switched state =
        call.streams().switchStream(call.tableName(), enable, !enable && call.flag(TIER, true));
    return List.<Object[]>of(
        new Object[] {call.tableName().toString(), state.before(), state.after(), state.note()});
  }
}
