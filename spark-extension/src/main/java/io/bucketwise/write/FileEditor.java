package io.bucketwise.write;

import io.bucketwise.table.BucketId;
import java.io.IOException;
import java.util.function.Consumer;
import javax.annotation.Nullable;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;

/** Applies changes to the data files of a copy-on-write append table. Not thread-safe. */
public final class FileEditor implements AutoCloseable {
  private final RowRewriter rewriter;

  /**
   * Creates an editor for any number of files.
   *
   * @param assignedColumns ascending positions of the columns that {@link RowChanges#values} holds
   */
  public FileEditor(FileStoreTable table, int[] assignedColumns, NewFiles newFiles) {
    this.rewriter = new RowRewriter(table, assignedColumns, newFiles, new PlainReader(table));
  }

  /**
   * Writes what replaces {@code file}. Deleted and hidden rows are cut. An updated row that still
   * belongs in {@code home} keeps its place; any other is cut, and its whole new row goes to {@code
   * leaving}, valid only during that call.
   */
  public EditedFile rewrite(
      BucketId home,
      DataFileMeta file,
      @Nullable DeletionVector hidden,
      RowChanges changes,
      Consumer<InternalRow> leaving)
      throws IOException {
    return rewriter.rewrite(home, file, hidden, new ChangeCursor(changes, file), leaving);
  }

  @Override
  public void close() {}
}
