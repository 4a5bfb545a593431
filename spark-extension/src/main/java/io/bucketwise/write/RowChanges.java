package io.bucketwise.write;

import org.apache.paimon.data.InternalRow;

/** A cursor over the changes to one file's rows, by strictly ascending position. */
public interface RowChanges {
  /** Moves to the next change, or returns false at the end. */
  boolean next();

  /** The row's index in its file, counting rows that a deletion vector hides. */
  long position();

  boolean isDelete();

  /** An update's new values: one field per assigned column. Valid until {@link #next}. */
  InternalRow values();
}
