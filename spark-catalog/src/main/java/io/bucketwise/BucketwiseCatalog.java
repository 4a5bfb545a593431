package io.bucketwise;

import io.bucketwise.catalog.CompactionGuard;
import io.bucketwise.catalog.InsertGuard;
import io.bucketwise.catalyst.CheckedProcedure;
import io.bucketwise.procedures.Procedures;
import io.bucketwise.table.Eligibility;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.paimon.spark.SparkCatalog;
import org.apache.paimon.spark.SparkTable;
import org.apache.paimon.spark.procedure.Procedure;
import org.apache.paimon.table.FileStoreTable;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;

/**
 * Paimon's Spark catalog, with the same options. It adds our procedures, and keeps Paimon's INSERT
 * and compaction from undoing a statement that commits while they run.
 */
public class BucketwiseCatalog extends SparkCatalog implements CheckedProcedure.Catalog {
  @Override
  public Procedure loadProcedure(Identifier name) {
    Optional<CheckedProcedure> ours =
        isSystemNamespace(name.namespace()) ? Procedures.load(name.name(), this) : Optional.empty();
    return ours.isPresent()
        ? ours.get()
        : CompactionGuard.around(name.name(), super.loadProcedure(name));
  }

  @Override
  public Table loadTable(Identifier name) throws NoSuchTableException {
    return adjusted(super.loadTable(name), CompactionGuard::guardIfCompacting);
  }

  @Override
  public Table loadTable(Identifier name, Set<TableWritePrivilege> privileges)
      throws NoSuchTableException {
    Table table = loadTable(name);
    return privileges.equals(Set.of(TableWritePrivilege.INSERT))
        ? adjusted(table, InsertGuard::guard)
        : table;
  }

  private static Table adjusted(Table table, UnaryOperator<FileStoreTable> adjust) {
    return table instanceof SparkTable paimon && Eligibility.obstacle(paimon.getTable()).isEmpty()
        ? SparkTable.of(adjust.apply((FileStoreTable) paimon.getTable()))
        : table;
  }
}
