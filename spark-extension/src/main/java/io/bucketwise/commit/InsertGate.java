package io.bucketwise.commit;

import java.util.Map;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.FileStoreTable;

/**
 * The gate on a table that Paimon's own INSERT writes to. Such a table is write-only while the
 * INSERT runs, and this remembers whether its owner had made it so.
 */
public interface InsertGate extends GatedEnvironment.Gate {
  boolean wasWriteOnly();

  /** The table as its owner has it. Spark loads a MERGE's target as it does an INSERT's. */
  static FileStoreTable remove(FileStoreTable table) {
    return GatedEnvironment.gateOf(table) instanceof InsertGate gate
        ? GatedEnvironment.ungated(
            table, Map.of(CoreOptions.WRITE_ONLY.key(), Boolean.toString(gate.wasWriteOnly())))
        : table;
  }
}
