package io.bucketwise.table;

import java.util.HashMap;
import java.util.Map;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;

/** Copies of a table under other options, for our own use. */
public final class TableOptions {
  private TableOptions() {}

  /** Unlike Paimon's copy, this neither validates the options nor travels in time. */
  public static FileStoreTable with(FileStoreTable table, Map<String, String> changes) {
    return table.copy(schemaWith(table.schema(), changes));
  }

  public static TableSchema schemaWith(TableSchema schema, Map<String, String> changes) {
    Map<String, String> options = new HashMap<>(schema.options());
    options.putAll(changes);
    return schema.copy(options);
  }
}
