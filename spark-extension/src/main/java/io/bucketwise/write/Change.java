package io.bucketwise.write;

import javax.annotation.Nullable;
import org.apache.paimon.data.GenericRow;

/**
 * What happens to the row at a position of a file.
 *
 * @param columns the ascending columns that an update assigns, or null for a delete
 * @param values one for each of {@code columns}
 * @param carried old values that need not be fetched
 */
public record Change(long position, @Nullable int[] columns, Object[] values, Object[] carried) {
  private static final Object[] NO_VALUES = {};

  public static Change delete(long position, Object[] carried) {
    return new Change(position, null, NO_VALUES, carried);
  }

  public boolean isDelete() {
    return columns == null;
  }

  /** Sets the new values in a row of the table's layout. */
  public GenericRow applyTo(GenericRow row) {
    for (int i = 0; columns != null && i < columns.length; i++) {
      row.setField(columns[i], values[i]);
    }
    return row;
  }
}
