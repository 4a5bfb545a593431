package io.bucketwise.hudi;

import io.bucketwise.table.ErrorKind;

/** Errors of Hudi lake tables. */
public enum HudiError implements ErrorKind {
  INVALID_HUDI_TABLE("42613"),
  HUDI_UNAVAILABLE("55000"),
  UNSUPPORTED_ON_HUDI("0A000");

  private final String sqlState;

  HudiError(String sqlState) {
    this.sqlState = sqlState;
  }

  @Override
  public String sqlState() {
    return sqlState;
  }
}
