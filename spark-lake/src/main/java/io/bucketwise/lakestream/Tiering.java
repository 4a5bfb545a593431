package io.bucketwise.lakestream;

import java.util.List;

/** Moves a stream's new records into its lake table, exactly once. */
public interface Tiering {
  /** What one call moved. */
  record Moved(long records, long buckets, long skippedOffsets) {}

  /** With {@code skipExpired}, records that Fluss no longer has are given up. */
  Moved tier(boolean skipExpired);

  /** Each bucket's untiered log. */
  List<LogSlice> status();

  /** The slices that a call moves up to, with any loss refused or skipped. */
  static List<LogSlice> checked(List<LogSlice> slices, StreamShape shape, boolean skipExpired) {
    List<LogSlice> whole =
        slices.stream().map(slice -> skipExpired ? slice.withoutExpired() : slice).toList();
    whole.forEach(slice -> slice.requireWhole(shape));
    return whole;
  }
}
