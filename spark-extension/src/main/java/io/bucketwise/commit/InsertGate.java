package io.bucketwise.commit;

import org.apache.paimon.table.FileStoreTable;

/** The gate on a table that Paimon's own INSERT writes to, under options of its own. */
public interface InsertGate extends GatedEnvironment.Gate {
  /** The table without the gate and its options. */
  FileStoreTable original();

  /** Spark loads the target of an insert-only MERGE as it does an INSERT's. */
  static FileStoreTable remove(FileStoreTable table) {
    return GatedEnvironment.gateOf(table) instanceof InsertGate gate ? gate.original() : table;
  }
}
