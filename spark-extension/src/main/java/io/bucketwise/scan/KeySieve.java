package io.bucketwise.scan;

import java.io.Serializable;
import org.apache.paimon.data.InternalRow;

/**
 * Drops most target rows that a small source cannot match, before they reach the join. It keeps a
 * bit for each hash of one integer join column, which is far cheaper to test than Spark's hash
 * table.
 */
public final class KeySieve implements Serializable {
  private static final int BITS_PER_KEY = 32;
  private static final int MAX_BITS = 1 << 25;
  private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;

  private final int column;
  private final boolean wide;
  private final long[] bits;
  private final int shift;

  /** The column is an INT, or with {@code wide} a BIGINT. */
  public KeySieve(int column, boolean wide, int keyCount) {
    int size =
        Integer.highestOneBit((int) Math.min(MAX_BITS, Long.SIZE + 2L * BITS_PER_KEY * keyCount));
    this.column = column;
    this.wide = wide;
    this.bits = new long[size / Long.SIZE];
    this.shift = Long.SIZE - Integer.numberOfTrailingZeros(size);
  }

  /** Its position in the table. */
  public int column() {
    return column;
  }

  public void add(long key) {
    int bit = (int) ((key * GOLDEN_RATIO) >>> shift);
    bits[bit / Long.SIZE] |= 1L << bit;
  }

  boolean mayMatch(InternalRow row, int field) {
    if (row.isNullAt(field)) {
      return false;
    }
    int bit = (int) (((wide ? row.getLong(field) : row.getInt(field)) * GOLDEN_RATIO) >>> shift);
    return (bits[bit / Long.SIZE] & (1L << bit)) != 0;
  }
}
