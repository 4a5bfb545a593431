package io.bucketwise.engine;

import io.bucketwise.jobs.Jobs;
import io.bucketwise.jobs.Shared;
import io.bucketwise.scan.DataFileReader;
import io.bucketwise.scan.ScanPlan;
import io.bucketwise.scan.ScanRows;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowType;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.util.LongAccumulator;

/** Reads the files of a scan plan as a Spark job. */
public final class TargetScan {
  private final Jobs jobs;
  private final Shared<FileStoreTable> table;
  private final ScanPlan plan;
  private final Shared<ScanPlan> sharedPlan;
  private final LongAccumulator bytesRead;

  TargetScan(Jobs jobs, Shared<FileStoreTable> table, ScanPlan plan) {
    this.jobs = jobs;
    this.table = table;
    this.plan = plan;
    this.sharedPlan = jobs.share(plan);
    this.bytesRead = jobs.newAccumulator();
  }

  /** Rows in the layout of {@link ScanRows}. */
  public RDD<InternalRow> rows(int[] columns) {
    return mapTasks(
            (reader, scan, task) -> {
              RowType type = reader.table().rowType().project(columns);
              return Jobs.closeWithTask(
                  new ScanRows(reader, scan, task, type, unit -> scan.open(reader, unit, type)));
            })
        .rdd();
  }

  /** Works on the units of one task. */
  interface TaskReader<T> extends Serializable {
    Iterator<T> read(DataFileReader reader, ScanPlan plan, int task) throws IOException;
  }

  <T> JavaRDD<T> mapTasks(TaskReader<T> work) {
    Shared<FileStoreTable> sharedTable = table;
    Shared<ScanPlan> scan = sharedPlan;
    LongAccumulator bytes = bytesRead;
    return jobs.indexes(plan.taskCount())
        .flatMap(
            task -> {
              DataFileReader reader = new DataFileReader(sharedTable.get());
              TaskContext context = TaskContext.get();
              Jobs.closeWithTask(
                  () -> {
                    bytes.add(reader.bytesRead());
                    context.taskMetrics().inputMetrics().incBytesRead(reader.bytesRead());
                  });
              return work.read(reader, scan.get(), task);
            });
  }

  public ScanPlan plan() {
    return plan;
  }

  Shared<ScanPlan> sharedPlan() {
    return sharedPlan;
  }

  long bytesRead() {
    return bytesRead.sum();
  }
}
