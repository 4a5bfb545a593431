package io.bucketwise.scan;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.stats.SimpleStatsEvolution;
import org.apache.paimon.stats.SimpleStatsEvolutions;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;

/** Groups a bucket's files into those that must be read together. */
final class ScanUnits {
  record Group(List<StoredFile> files, boolean merged) {}

  private final FileStoreTable table;
  private final @Nullable Predicate filter;
  private final SimpleStatsEvolutions statistics;
  private final Map<Long, List<DataField>> fields = new HashMap<>();

  ScanUnits(FileStoreTable table, @Nullable Predicate filter) {
    this.table = table;
    this.filter = filter;
    fields.put(table.schema().id(), table.schema().fields());
    this.statistics =
        new SimpleStatsEvolutions(
            id -> fields.computeIfAbsent(id, key -> table.schemaManager().schema(key).fields()),
            table.schema().id());
  }

  List<Group> of(BucketFiles bucket) {
    if (table.primaryKeys().isEmpty()) {
      return bucket.files().stream().map(file -> new Group(List.of(file), false)).toList();
    }
    return overlapping(bucket.files()).stream()
        .filter(files -> files.stream().anyMatch(this::mayMatch))
        .map(files -> new Group(files, files.size() > 1 || mayRetract(files.get(0))))
        .toList();
  }

  private List<List<StoredFile>> overlapping(List<StoredFile> files) {
    // Above level 0, deletion vectors hide every old version.
    if (table.coreOptions().deletionVectorsEnabled()
        && files.stream().allMatch(file -> file.meta().level() > 0)) {
      return files.stream().map(List::of).toList();
    }
    Map<String, StoredFile> byName = new HashMap<>();
    files.forEach(file -> byName.put(file.meta().fileName(), file));
    List<DataFileMeta> metas = files.stream().map(StoredFile::meta).toList();
    return new IntervalPartition(metas, MergedCursor.keyOrder(table))
        .partition().stream()
            .map(
                section ->
                    section.stream()
                        .flatMap(run -> run.files().stream())
                        .map(meta -> requireNonNull(byName.get(meta.fileName())))
                        .toList())
            .toList();
  }

  private static boolean mayRetract(StoredFile file) {
    return file.meta().deleteRowCount().orElse(1L) > 0;
  }

  private boolean mayMatch(StoredFile file) {
    DataFileMeta meta = file.meta();
    Predicate safe =
        filter == null ? null : statistics.filterUnsafeFilter(meta.schemaId(), filter, true);
    if (safe == null) {
      return true;
    }
    SimpleStatsEvolution.Result stats =
        statistics
            .getOrCreate(meta.schemaId())
            .evolution(meta.valueStats(), meta.rowCount(), meta.valueStatsCols());
    return safe.test(meta.rowCount(), stats.minValues(), stats.maxValues(), stats.nullCounts());
  }
}
