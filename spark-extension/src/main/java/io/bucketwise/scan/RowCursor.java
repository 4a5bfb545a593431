package io.bucketwise.scan;

import java.io.Closeable;
import java.io.IOException;
import org.apache.paimon.data.InternalRow;

/** Walks over stored rows and knows where each lies. */
public interface RowCursor extends Closeable {
  boolean next() throws IOException;

  /** Valid until {@link #next}. It starts with the columns that were asked for. */
  InternalRow row();

  StoredFile file();

  /** The row's index in its file, counting rows that a deletion vector hides. */
  long position();
}
