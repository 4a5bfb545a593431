package io.bucketwise.write;

import io.bucketwise.table.BucketId;
import java.io.IOException;
import java.util.Arrays;
import java.util.PrimitiveIterator;
import java.util.function.Consumer;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.ProjectedRow;

/** Reads single rows of data files, of append and primary-key tables. Not thread-safe. */
public final class RowFetcher implements AutoCloseable {
  private final FileStoreTable table;
  private final PlainReader reader;

  public RowFetcher(FileStoreTable table) {
    this.table = table;
    this.reader = new PlainReader(table);
  }

  /**
   * Calls {@code rows} once for each position, in order, and returns the bytes read. Deletion
   * vectors are ignored.
   *
   * @param columns ascending; the row's other columns are null
   * @param positions strictly ascending
   * @param rows takes rows in the table's layout, valid only during the call
   */
  public long fetch(
      BucketId home,
      DataFileMeta file,
      int[] columns,
      PrimitiveIterator.OfLong positions,
      Consumer<InternalRow> rows)
      throws IOException {
    if (!positions.hasNext()) {
      return 0;
    }
    int[] fields = new int[table.rowType().getFieldCount()];
    Arrays.setAll(fields, column -> Math.max(-1, Arrays.binarySearch(columns, column)));
    ProjectedRow wide = ProjectedRow.from(fields);
    long[] wanted = {positions.nextLong()};
    long bytesRead =
        reader.read(
            home,
            file,
            table.rowType().project(columns),
            null,
            (position, row) -> {
              if (position == wanted[0]) {
                rows.accept(wide.replaceRow(row));
                wanted[0] = positions.hasNext() ? positions.nextLong() : -1;
              }
              return wanted[0] >= 0;
            });
    if (wanted[0] >= 0) {
      throw new IllegalStateException(file.fileName() + " has no row " + wanted[0]);
    }
    return bytesRead;
  }

  @Override
  public void close() {}
}
