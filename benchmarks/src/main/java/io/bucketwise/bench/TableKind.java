package io.bucketwise.bench;

import java.util.Locale;

/** How a table stores changes. */
enum TableKind {
  COPY_ON_WRITE,
  DELETION_VECTORS,
  PRIMARY_KEY;

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
