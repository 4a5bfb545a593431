package io.bucketwise.write;

import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;

/** Stands on the next change of a file, and makes sure that none is skipped. */
final class ChangeCursor {
  private static final long END = Long.MAX_VALUE;

  private final RowChanges changes;
  private final DataFileMeta file;
  private long position = -1;

  ChangeCursor(RowChanges changes, DataFileMeta file) {
    this.changes = changes;
    this.file = file;
    advance();
  }

  /** The position of the change, or one past every row if no change is left. */
  long position() {
    return position;
  }

  boolean isDelete() {
    return changes.isDelete();
  }

  InternalRow values() {
    return changes.values();
  }

  void advance() {
    position = changes.next() ? checkedPosition(changes.position(), position, file) : END;
  }

  void requireExhausted() {
    if (position != END) {
      throw new IllegalStateException(file.fileName() + " ends before row " + position);
    }
  }

  static long checkedPosition(long position, long previous, DataFileMeta file) {
    if (position <= previous || position >= file.rowCount()) {
      throw new IllegalArgumentException(
          "Row %d cannot follow row %d in %s, which has %d rows"
              .formatted(position, previous, file.fileName(), file.rowCount()));
    }
    return position;
  }
}
