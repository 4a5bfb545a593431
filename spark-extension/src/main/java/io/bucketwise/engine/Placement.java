package io.bucketwise.engine;

import io.bucketwise.jobs.ChunkShuffle;
import io.bucketwise.jobs.Jobs;
import io.bucketwise.jobs.Records;
import io.bucketwise.jobs.Shared;
import io.bucketwise.jobs.Spool;
import io.bucketwise.row.ToPaimon;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.paimon.table.FileStoreTable;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;

/** Gathers an attempt's travelling rows and writes them to their buckets. */
final class Placement {
  private static final long TASK_BYTES = 128L << 20;
  private static final int CHUNK_BYTES = 512 << 10;

  private final Jobs jobs;
  private final Shared<FileStoreTable> table;
  private final long driverBytes;
  private final TaskReport report;
  private final List<Spool<TaskReport>> spools = new ArrayList<>();
  private final List<byte[]> onDriver = new ArrayList<>();

  /** Everything that its tasks do is added to {@code report}. */
  Placement(Jobs jobs, Shared<FileStoreTable> table, long driverBytes, TaskReport report) {
    this.jobs = jobs;
    this.table = table;
    this.driverBytes = driverBytes;
    this.report = report;
  }

  void spool(RDD<InternalRow> rows, Spool.Producer<InternalRow, TaskReport> producer) {
    Spool<TaskReport> spool = Spool.run(jobs, rows.toJavaRDD(), driverBytes, producer);
    spool.reports().forEach(report::addAll);
    spools.add(spool);
  }

  void insert(Rows rows) {
    Shared<FileStoreTable> shared = table;
    if (rows.onDriver() == null) {
      spool(rows.distributed().get(), (input, output) -> pack(shared.get(), input, output));
    } else {
      Records output = new Records(CHUNK_BYTES, onDriver::add);
      report.addAll(pack(table.get(), rows.onDriver().iterator(), output));
      output.flush();
    }
  }

  private static TaskReport pack(FileStoreTable table, Iterator<InternalRow> rows, Records output) {
    TaskReport packed = new TaskReport();
    Travellers travellers = new Travellers(table, output, packed);
    ToPaimon[] columns = ToPaimon.forFields(table.rowType());
    rows.forEachRemaining(row -> travellers.insert(ToPaimon.row(row, columns)));
    return packed;
  }

  void write(Destinations places, Intent intent) {
    long bytes =
        spools.stream().mapToLong(Spool::bytes).sum()
            + onDriver.stream().mapToLong(chunk -> chunk.length).sum();
    if (bytes == 0) {
      return;
    }
    int taskCount =
        (int) Math.min(places.slotCount(), Math.max(jobs.parallelism(), bytes / TASK_BYTES + 1));
    Shared<FileStoreTable> shared = table;
    Shared<Destinations> destinations = jobs.share(places);
    ChunkShuffle.Splitter splitter =
        (chunk, outputs) ->
            destinations
                .get()
                .route(
                    shared.get(),
                    chunk,
                    (record, slot) -> outputs.apply(slot % taskCount).add(record));
    JavaRDD<byte[]> arriving;
    if (bytes <= driverBytes) {
      spools.forEach(spool -> onDriver.addAll(spool.collect()));
      List<List<byte[]>> tasks = ChunkShuffle.onDriver(onDriver, taskCount, splitter);
      arriving = jobs.distribute(tasks.stream().filter(task -> !task.isEmpty()).toList());
    } else {
      JavaRDD<byte[]> all = jobs.distribute(onDriver.stream().map(List::of).toList());
      for (Spool<TaskReport> spool : spools) {
        all = all.union(spool.chunks());
      }
      arriving = ChunkShuffle.shuffle(all, taskCount, splitter);
    }
    jobs.run(arriving, new PlaceTask(table, destinations, intent)).forEach(report::addAll);
  }
}
