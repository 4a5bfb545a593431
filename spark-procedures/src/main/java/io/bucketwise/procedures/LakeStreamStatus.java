package io.bucketwise.procedures;

import java.util.List;
import org.apache.spark.sql.connector.catalog.TableCatalog;

/** {@code sys.lakestream_status}: how far each bucket's tiering is behind. */
final class LakeStreamStatus extends TableProcedure {
  private static final String RESULT =
      "partition STRING, bucket INT, tiered_offset BIGINT, latest_offset BIGINT, lag BIGINT, num_expired_offsets BIGINT";

  LakeStreamStatus(TableCatalog catalog) {
    super(catalog, List.of(TABLE), RESULT);
  }

  @Override
  List<Object[]> run(Call call) {
    return call.streams().tiering(call.tableName()).status().stream()
        .map(
            log ->
                new Object[] {
                  log.partitionName(),
                  log.bucket(),
                  log.start(),
                  log.end(),
                  log.lag(),
                  log.expired()
                })
        .sorted(Call.byBucket())
        .toList();
  }
}
