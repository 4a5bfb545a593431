package io.bucketwise.write;

import io.bucketwise.table.BucketId;
import io.bucketwise.table.BucketRouter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import javax.annotation.Nullable;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowType;

/** Edits a file of any format and schema by reading every row and writing those that stay. */
final class RowRewriter {
  private final FileStoreTable table;
  private final NewFiles newFiles;
  private final PlainReader reader;
  private final BucketRouter router;
  private final boolean[] assigned;

  /** For each column, its getter on the new values if it is assigned, else on the old row. */
  private final InternalRow.FieldGetter[] getters;

  private final GenericRow updated;

  RowRewriter(FileStoreTable table, int[] assignedColumns, NewFiles newFiles, PlainReader reader) {
    this.table = table;
    this.newFiles = newFiles;
    this.reader = reader;
    this.router = new BucketRouter(table.schema());
    RowType rowType = table.rowType();
    this.assigned = new boolean[rowType.getFieldCount()];
    this.getters = new InternalRow.FieldGetter[assigned.length];
    this.updated = new GenericRow(assigned.length);
    for (int column = 0; column < assigned.length; column++) {
      int field = Arrays.binarySearch(assignedColumns, column);
      assigned[column] = field >= 0;
      getters[column] =
          InternalRow.createFieldGetter(
              rowType.getTypeAt(column).copy(true), field >= 0 ? field : column);
    }
  }

  EditedFile rewrite(
      BucketId home,
      DataFileMeta file,
      @Nullable DeletionVector hidden,
      ChangeCursor changes,
      Consumer<InternalRow> leaving)
      throws IOException {
    try (AppendFileWriter writer =
        new AppendFileWriter(table, home, file.minSequenceNumber(), newFiles)) {
      long bytesRead =
          reader.read(
              home,
              file,
              table.rowType(),
              null,
              (position, row) -> {
                if (position == changes.position()) {
                  if (!changes.isDelete()) {
                    update(row, changes.values());
                    if (router.belongsIn(home, updated)) {
                      writer.write(updated);
                    } else {
                      leaving.accept(updated);
                    }
                  }
                  changes.advance();
                } else if (hidden == null || !hidden.isDeleted(position)) {
                  writer.write(row);
                }
                return true;
              });
      changes.requireExhausted();
      return new EditedFile(inRangeOf(file, writer.finish()), false, bytesRead);
    }
  }

  private void update(InternalRow row, InternalRow values) {
    for (int column = 0; column < getters.length; column++) {
      updated.setField(column, getters[column].getFieldOrNull(assigned[column] ? values : row));
    }
  }

  private static List<DataFileMeta> inRangeOf(DataFileMeta old, List<DataFileMeta> files) {
    long end = old.maxSequenceNumber();
    List<DataFileMeta> result = new ArrayList<>();
    for (DataFileMeta file : files) {
      boolean last = result.size() == files.size() - 1;
      result.add(
          file.assignSequenceNumber(
              Math.min(file.minSequenceNumber(), end),
              last ? end : Math.min(file.maxSequenceNumber(), end)));
    }
    return result;
  }
}
