package io.bucketwise.table;

/** A Spark table that takes no row-level statement, from us or from Paimon. */
public interface RestrictedTable {
  /** Throws the error that names the way out. */
  RuntimeException refuse(String operation);
}
