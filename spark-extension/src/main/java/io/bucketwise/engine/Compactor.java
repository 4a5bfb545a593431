package io.bucketwise.engine;

import io.bucketwise.commit.Committer;
import io.bucketwise.commit.Conflict;
import io.bucketwise.commit.ConflictCheck;
import io.bucketwise.commit.Messages;
import io.bucketwise.commit.OtherCommit;
import io.bucketwise.jobs.Jobs;
import io.bucketwise.jobs.Shared;
import io.bucketwise.scan.BucketFiles;
import io.bucketwise.scan.SnapshotFiles;
import io.bucketwise.scan.StoredFile;
import io.bucketwise.table.BucketId;
import io.bucketwise.table.Settings;
import io.bucketwise.table.TableOptions;
import io.bucketwise.write.FileTag;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.operation.FileSystemWriteRestore;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.spark.SparkUtils;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.utils.Filter;
import org.apache.paimon.utils.Pair;
import org.apache.spark.SparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the compaction that Paimon's own writer would run with a commit, as a commit of its own. The
 * rows are committed by then, so a failure here is only logged.
 */
public final class Compactor {
  private static final Logger LOG = LoggerFactory.getLogger(Compactor.class);

  private final SparkContext spark;
  private final FileStoreTable table;
  private final CoreOptions options;
  private final Settings settings;
  private final boolean keyed;

  public Compactor(SparkContext spark, FileStoreTable table, Settings settings) {
    this.spark = spark;
    this.table = table;
    this.options = table.coreOptions();
    this.settings = settings;
    this.keyed = !table.primaryKeys().isEmpty();
  }

  /** With deletion vectors or lookup, a statement shows only once its files have left level 0. */
  void finishEarlierStatements() {
    if (keyed && options.needLookup()) {
      compact(SnapshotFiles::atLevelZero, bucket -> hasAtLevelZero(bucket, FileTag::isOn));
    }
  }

  /** After a statement. It leaves append tables alone, as Paimon's own commands do. */
  void after(List<CommitMessageImpl> messages) {
    List<StoredFile> added = new ArrayList<>();
    for (CommitMessageImpl message : messages) {
      for (DataFileMeta file : message.newFilesIncrement().newFiles()) {
        added.add(new StoredFile(Messages.bucketOf(message), file, null));
      }
    }
    if (keyed) {
      afterAdding(added);
    }
  }

  public void afterAdding(List<StoredFile> added) {
    Set<String> names = added.stream().map(f -> f.meta().fileName()).collect(Collectors.toSet());
    Set<BinaryRow> partitions =
        added.stream().map(file -> file.home().partition()).collect(Collectors.toSet());
    compact(
        snapshot -> snapshot.inPartitions(partitions),
        bucket -> hasAtLevelZero(bucket, file -> names.contains(file.fileName())) && isDue(bucket));
  }

  private static boolean hasAtLevelZero(BucketFiles bucket, Filter<DataFileMeta> wanted) {
    return bucket.files().stream()
        .anyMatch(file -> file.meta().level() == 0 && wanted.test(file.meta()));
  }

  /** Saves the job where Paimon's policy would certainly pick nothing. */
  private boolean isDue(BucketFiles bucket) {
    if (isFull() || (keyed && options.needLookup())) {
      return true;
    }
    if (!keyed) {
      return bucket.files().size() >= options.compactionMinFileNum()
          || (bucket.files().size() > 1 && bucket.sizeInBytes() >= options.targetFileSize(false));
    }
    long sortedRuns =
        bucket.files().stream()
            .map(file -> file.meta().level() == 0 ? file : file.meta().level())
            .distinct()
            .count();
    return sortedRuns >= options.numSortedRunCompactionTrigger()
        || options.compactionForceUpLevel0()
        || options.optimizedCompactionInterval() != null
        || options.compactionTotalSizeThreshold() != null
        || options.compactionIncrementalSizeThreshold() != null;
  }

  private boolean isFull() {
    Integer deltaCommits = options.fullCompactionDeltaCommits();
    return deltaCommits != null && deltaCommits > 0;
  }

  private void compact(
      Function<SnapshotFiles, List<BucketFiles>> candidates, Filter<BucketFiles> wanted) {
    if (options.writeOnly()) {
      return;
    }
    try {
      Retries.run(
          table,
          settings,
          () -> {
            SnapshotFiles pinned = SnapshotFiles.latest(currentTable());
            List<BucketId> buckets =
                candidates.apply(pinned).stream()
                    .filter(wanted::test)
                    .map(BucketFiles::id)
                    .toList();
            return buckets.isEmpty() ? List.of() : compactOnce(pinned, buckets);
          });
    } catch (Exception e) {
      LOG.warn("Could not compact {}. Its next statement or sys.compact will.", table.name(), e);
    }
  }

  private FileStoreTable currentTable() {
    TableSchema latest = table.schemaManager().latest().orElseThrow();
    return latest.id() == table.schema().id() ? table : table.copyWithLatestSchema();
  }

  private List<CommitMessageImpl> compactOnce(SnapshotFiles pinned, List<BucketId> buckets)
      throws Exception {
    List<CommitMessageImpl> messages = new ArrayList<>();
    Committer committer = null;
    try (Jobs jobs = new Jobs(spark)) {
      Shared<FileStoreTable> shared = jobs.share(pinned.table());
      long snapshotId = pinned.snapshotId();
      boolean full = isFull();
      jobs.map(buckets, 16, some -> compactAll(shared.get(), snapshotId, some, full))
          .forEach(report -> messages.addAll(report.messages));
      if (!messages.isEmpty()) {
        Set<Pair<BinaryRow, Integer>> rewritten = new HashSet<>();
        messages.forEach(message -> rewritten.add(Pair.of(message.partition(), message.bucket())));
        committer = new Committer(pinned, Committer.newUser(), rewritesOf(rewritten));
        committer.commit(messages, null, Map.of());
      }
      return messages;
    } catch (Exception e) {
      if (committer == null || committer.committedNothing()) {
        Messages.discard(table, messages);
      }
      throw Retries.explain(e, pinned);
    }
  }

  /** Paimon doesn't notice when another commit replaces a bucket's deletion vectors. */
  public static ConflictCheck rewritesOf(Set<Pair<BinaryRow, Integer>> buckets) {
    return commits -> {
      for (OtherCommit other : commits) {
        if (other.kind() != Snapshot.CommitKind.APPEND
            && !Collections.disjoint(other.buckets(), buckets)) {
          throw Conflict.with(other.snapshot(), "rewrote a bucket that was being compacted");
        }
      }
    };
  }

  private static TaskReport compactAll(
      FileStoreTable table, long snapshotId, Iterator<BucketId> buckets, boolean full)
      throws Exception {
    TaskReport report = new TaskReport();
    IOManager scratch = Jobs.closeWithTask(SparkUtils.createIOManager());
    while (buckets.hasNext()) {
      BucketId bucket = buckets.next();
      FileStoreTable sized =
          TableOptions.with(
              table, Map.of(CoreOptions.BUCKET.key(), Integer.toString(bucket.totalBuckets())));
      try (TableWriteImpl<?> write = sized.newWrite(Committer.newUser()).withIOManager(scratch)) {
        write.withWriteRestore(
            new FileSystemWriteRestore(
                sized.coreOptions(),
                sized.snapshotManager(),
                sized.store().newScan(),
                sized.store().newIndexFileHandler(),
                snapshotId));
        write.compact(bucket.partition(), bucket.bucket(), full);
        for (CommitMessage message : write.prepareCommit()) {
          if (!((CommitMessageImpl) message).isEmpty()) {
            report.messages.add((CommitMessageImpl) message);
          }
        }
      }
    }
    return report;
  }
}
