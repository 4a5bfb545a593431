package io.bucketwise.commit;

import org.apache.paimon.Snapshot;

/** Another writer got in the way. Nothing was committed, and the work can be done again. */
public final class Conflict extends RuntimeException {
  public Conflict(String reason) {
    super(reason);
  }

  public static Conflict with(Snapshot other, String what) {
    return new Conflict(
        "snapshot %d (%s by %s) %s"
            .formatted(
                other.id(),
                other.operation() == null ? other.commitKind() : other.operation(),
                other.commitUser(),
                what));
  }
}
