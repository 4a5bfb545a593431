package io.bucketwise.parquet;

import java.util.Arrays;
import java.util.BitSet;
import javax.annotation.Nullable;

/** What happens to the rows of one column chunk, by ascending row. */
public final class ColumnEdits {
  private static final Object CUT = new Object();

  private int[] rows = new int[16];
  private Object[] values = new Object[16];
  private final BitSet wanted = new BitSet();
  private int size;

  /** Removes the row. A wanted value comes back in {@link EditedChunk#cutValues}. */
  public void cut(int row, boolean isWanted) {
    wanted.set(size, isWanted);
    replace(row, CUT);
  }

  /** For flat columns only. */
  @SuppressWarnings("NullAway") // It cannot see that the array's elements may be null.
  public void replace(int row, @Nullable Object value) {
    if (size == rows.length) {
      rows = Arrays.copyOf(rows, size * 2);
      values = Arrays.copyOf(values, size * 2);
    }
    rows[size] = row;
    values[size++] = value;
  }

  public int size() {
    return size;
  }

  int row(int edit) {
    return rows[edit];
  }

  boolean isCut(int edit) {
    return values[edit] == CUT;
  }

  boolean isWanted(int edit) {
    return wanted.get(edit);
  }

  @Nullable
  Object value(int edit) {
    return values[edit];
  }
}
