package io.bucketwise.table;

/** Errors about a table's kind, its options and the text of a statement. */
public enum TableError implements ErrorKind {
  INVALID_OPTION("22023"),
  INVALID_ASSIGNMENT("42K09"),
  INVALID_CONDITION("42K09"),
  UNSUPPORTED_TABLE("0A000"),
  UNSUPPORTED_CHANGE("0A000");

  private final String sqlState;

  TableError(String sqlState) {
    this.sqlState = sqlState;
  }

  @Override
  public String sqlState() {
    return sqlState;
  }
}
