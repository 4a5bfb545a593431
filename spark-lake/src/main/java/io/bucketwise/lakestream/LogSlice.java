package io.bucketwise.lakestream;

import java.io.Serializable;
import org.apache.paimon.data.BinaryRow;

/**
 * The untiered part of one bucket's log, from {@code start} up to {@code end}.
 *
 * @param partitionId negative if the table has no partitions
 * @param earliest the first offset that Fluss still has
 */
public record LogSlice(
    long tableId,
    long partitionId,
    String partitionName,
    BinaryRow partition,
    int bucket,
    long earliest,
    long start,
    long end)
    implements Serializable {

  public long lag() {
    return end - start;
  }

  public long expired() {
    return Math.max(0, earliest - start);
  }

  LogSlice withoutExpired() {
    return new LogSlice(
        tableId,
        partitionId,
        partitionName,
        partition,
        bucket,
        earliest,
        Math.max(start, earliest),
        end);
  }

  void requireWhole(StreamShape shape) {
    if (expired() > 0 || end < start) {
      throw StreamError.LAKESTREAM_RECORDS_LOST.failure(
          ("Fluss no longer has all records of %s after offset %d in bucket %d%s: it has %d to %d."
                  + " They expired before they were tiered. To go on without them, call"
                  + " sys.tier_lakestream with skip_expired => true.")
              .formatted(
                  shape.fullName(),
                  start,
                  bucket,
                  partitionName.isEmpty() ? "" : " of " + partitionName,
                  earliest,
                  end));
    }
  }
}
