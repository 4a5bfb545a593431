package io.bucketwise.hudi;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.types.StructType;

/** Where a catalog's Hudi tables are listed. Names are letters, digits and underscores. */
interface Registry {
  /** Creates the database if it is missing, and says where the table goes. */
  String prepare(String database, String table) throws Exception;

  /** The location of a table that is listed. */
  Optional<String> find(String database, String table) throws Exception;

  List<String> list(String database) throws Exception;

  /**
   * Lists a table whose files exist, unless it is listed. Its columns are those that reads return.
   */
  void register(
      String database, String table, String location, HudiDefinition definition, StructType columns)
      throws Exception;

  void unregister(String database, String table) throws Exception;
}
