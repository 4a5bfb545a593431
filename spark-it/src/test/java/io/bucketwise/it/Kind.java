package io.bucketwise.it;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The kinds of table that we run, with a key column {@code id}. */
enum Kind {
  COPY_ON_WRITE("'bucket-key' = 'id'"),
  DELETION_VECTORS("'bucket-key' = 'id', 'deletion-vectors.enabled' = 'true'"),
  PRIMARY_KEY("'primary-key' = 'id'"),
  PRIMARY_KEY_DELETION_VECTORS("'primary-key' = 'id', 'deletion-vectors.enabled' = 'true'");

  private final String options;

  Kind(String options) {
    this.options = options;
  }

  boolean isKeyed() {
    return options.contains("primary-key");
  }

  boolean hasDeletionVectors() {
    return options.contains("deletion-vectors");
  }

  /** Creates {@code t(id, v)} with ids from 0 and every v at 0. */
  void create(Lake lake, int buckets, int rows, String... moreOptions) {
    lake.sql(
        "CREATE TABLE t (id INT, v INT) TBLPROPERTIES ('bucket' = '%d', %s)",
        buckets,
        Stream.concat(Stream.of(options), Stream.of(moreOptions))
            .collect(Collectors.joining(", ")));
    if (rows > 0) {
      lake.sql("INSERT INTO t SELECT id, 0 FROM range(%d)", rows);
    }
  }
}
