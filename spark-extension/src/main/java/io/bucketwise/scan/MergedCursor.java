package io.bucketwise.scan;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValueFileStore;
import org.apache.paimon.codegen.CodeGenUtils;
import org.apache.paimon.codegen.RecordComparator;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.IOUtils;
import org.apache.paimon.utils.UserDefinedSeqComparator;

/**
 * The latest version of each key in some files of one bucket, in key order, as the deduplicate
 * merge engine picks it (or the first, under first-row). Paimon's merge reader doesn't say which
 * file and position a row came from, and without that its other columns could not be fetched later.
 */
public final class MergedCursor implements RowCursor {
  private final DataFileReader reader;
  private final RowType readType;
  private final int sequenceField;
  private final int kindField;
  private final boolean keepRetractions;
  private final boolean ignoreRetractions;
  private final boolean orderedBySnapshot;
  private final boolean firstRowWins;
  private final RecordComparator keyOrder;
  private final @Nullable UserDefinedSeqComparator versionOrder;
  private final List<Run> runs = new ArrayList<>();
  private final PriorityQueue<Run> waiting;

  /** The runs that stand on the current key. The first has its latest version. */
  private final List<Run> current = new ArrayList<>();

  /**
   * Opens nothing until the first row is asked for.
   *
   * @param keepRetractions whether to return a key whose latest version retracts it
   */
  public MergedCursor(
      DataFileReader reader, List<StoredFile> files, RowType columns, boolean keepRetractions) {
    FileStoreTable table = reader.table();
    CoreOptions options = table.coreOptions();
    List<String> keys = table.schema().trimmedPrimaryKeys();
    Set<DataField> fields = new LinkedHashSet<>(columns.getFields());
    Stream.concat(keys.stream(), options.sequenceField().stream())
        .forEach(name -> fields.add(table.rowType().getField(name)));
    fields.addAll(List.of(SpecialFields.SEQUENCE_NUMBER, SpecialFields.VALUE_KIND));
    this.reader = reader;
    this.readType = new RowType(new ArrayList<>(fields));
    this.sequenceField = fields.size() - 2;
    this.kindField = fields.size() - 1;
    this.keepRetractions = keepRetractions;
    this.ignoreRetractions = options.ignoreDelete();
    this.orderedBySnapshot = options.snapshotSequenceOrdering();
    this.firstRowWins = options.mergeEngine() == CoreOptions.MergeEngine.FIRST_ROW;
    this.keyOrder =
        CodeGenUtils.newRecordComparator(readType.getFieldTypes(), readType.getFieldIndices(keys));
    this.versionOrder = UserDefinedSeqComparator.create(readType, options);
    this.waiting = new PriorityQueue<>(this::compareKeys);
    sortedRuns(table, files).forEach(run -> runs.add(new Run(run.iterator())));
    current.addAll(runs);
  }

  /** Chains files with disjoint keys, so that only one of each chain is open at a time. */
  private static List<List<StoredFile>> sortedRuns(FileStoreTable table, List<StoredFile> files) {
    Comparator<InternalRow> order = keyOrder(table);
    List<StoredFile> sorted = new ArrayList<>(files);
    sorted.sort(Comparator.comparing(file -> file.meta().minKey(), order));
    List<List<StoredFile>> chains = new ArrayList<>();
    for (StoredFile file : sorted) {
      chains.stream()
          .filter(
              chain ->
                  order.compare(chain.get(chain.size() - 1).meta().maxKey(), file.meta().minKey())
                      < 0)
          .findFirst()
          .ifPresentOrElse(
              chain -> chain.add(file), () -> chains.add(new ArrayList<>(List.of(file))));
    }
    return chains;
  }

  /** Orders rows that start with the table's key fields. */
  public static Comparator<InternalRow> keyOrder(FileStoreTable table) {
    return ((KeyValueFileStore) table.store()).newKeyComparator();
  }

  @Override
  public boolean next() throws IOException {
    while (nextKey()) {
      if (keepRetractions || !isRetraction()) {
        return true;
      }
    }
    return false;
  }

  private boolean nextKey() throws IOException {
    if (current.size() == 1) {
      // One run usually holds long stretches of keys that no other has.
      Run run = current.get(0);
      boolean more = run.advance();
      if (more && (waiting.isEmpty() || compareKeys(run, waiting.element()) < 0)) {
        return true;
      } else if (more) {
        waiting.add(run);
      }
    } else {
      for (Run run : current) {
        if (run.advance()) {
          waiting.add(run);
        }
      }
    }
    current.clear();
    while (!waiting.isEmpty()
        && (current.isEmpty() || compareKeys(current.get(0), waiting.element()) == 0)) {
      Run run = waiting.remove();
      current.add(current.isEmpty() || wins(run, current.get(0)) ? 0 : current.size(), run);
    }
    return !current.isEmpty();
  }

  private int compareKeys(Run left, Run right) {
    return keyOrder.compare(left.row, right.row);
  }

  private boolean wins(Run left, Run right) {
    int order = versionOrder == null ? 0 : versionOrder.compare(left.row, right.row);
    boolean later = order == 0 ? left.sequenceNumber() > right.sequenceNumber() : order > 0;
    return later != firstRowWins;
  }

  public boolean isRetraction() {
    return current.get(0).isRetraction();
  }

  public long sequenceNumber() {
    return current.get(0).sequenceNumber();
  }

  @Override
  public InternalRow row() {
    return current.get(0).row;
  }

  @Override
  public StoredFile file() {
    return current.get(0).cursor().file();
  }

  @Override
  public long position() {
    return current.get(0).cursor().position();
  }

  @Override
  public void close() {
    runs.forEach(run -> IOUtils.closeQuietly(run.open));
  }

  private final class Run {
    private final Iterator<StoredFile> files;
    private @Nullable RowCursor open;
    private InternalRow row = BinaryRow.EMPTY_ROW;

    Run(Iterator<StoredFile> files) {
      this.files = files;
    }

    boolean advance() throws IOException {
      while (open != null || files.hasNext()) {
        if (open == null) {
          open = reader.open(files.next(), readType, null);
        }
        if (open.next()) {
          row = open.row();
          if (!ignoreRetractions || !isRetraction()) {
            return true;
          }
        } else {
          open.close();
          open = null;
        }
      }
      return false;
    }

    RowCursor cursor() {
      return requireNonNull(open);
    }

    boolean isRetraction() {
      return RowKind.fromByteValue(row.getByte(kindField)).isRetract();
    }

    long sequenceNumber() {
      DataFileMeta file = cursor().file().meta();
      return orderedBySnapshot && file.fileSource().orElse(null) == FileSource.APPEND
          ? file.minSequenceNumber()
          : row.getLong(sequenceField);
    }
  }
}
