package io.bucketwise.engine;

import io.bucketwise.scan.DataFileReader;
import io.bucketwise.scan.ReadScope;
import io.bucketwise.scan.ScanPlan;
import io.bucketwise.scan.SnapshotFiles;
import io.bucketwise.table.Settings;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import javax.annotation.Nullable;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.Filter;
import org.apache.spark.sql.catalyst.InternalRow;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** The statement that moves each misplaced row: an update that assigns nothing. */
public record Repair(
    Filter<BinaryRow> partitions, Intent.OnDuplicate onDuplicate, Supplier<FileStoreTable> reload)
    implements Statement {

  @Override
  public Intent intent() {
    int[] none = {};
    return new Intent(
        Snapshot.Operation.UPDATE,
        List.of(new Intent.Action(none)),
        none,
        none,
        false,
        false,
        onDuplicate);
  }

  @Override
  public @Nullable TableSchema evolvedSchema() {
    return null;
  }

  @Override
  public FileStoreTable reloadTable() {
    return reload.get();
  }

  @Override
  public Queries pin(SnapshotFiles snapshot, Settings settings) {
    return new Search(ReadScope.of(snapshot.table(), null, partitions, false));
  }

  private static Iterator<InternalRow> misplaced(DataFileReader reader, ScanPlan plan, int task)
      throws IOException {
    Roaring64NavigableMap locators = new Roaring64NavigableMap();
    for (ScanPlan.Unit unit : plan.task(task)) {
      BucketCheck.findMisplaced(reader, plan, unit, locators);
    }
    return locators.stream().mapToObj(ChangeStream::touch).iterator();
  }

  private record Search(ReadScope scope) implements Queries {
    @Override
    public Changes find(TargetScan target, @Nullable Rows source) {
      return new Changes(target.mapTasks(Repair::misplaced).rdd(), true);
    }
  }
}
