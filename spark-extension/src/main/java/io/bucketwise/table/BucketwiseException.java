package io.bucketwise.table;

import java.util.Map;
import javax.annotation.Nullable;
import org.apache.spark.QueryContext;
import org.apache.spark.SparkRuntimeException;

/** A failure at run time. It extends Spark's class because PySpark converts errors by class. */
public final class BucketwiseException extends SparkRuntimeException {
  private final ErrorKind kind;
  private final String text;

  BucketwiseException(ErrorKind kind, String text, @Nullable Throwable cause) {
    // The constructor takes only conditions from Spark's own list; the getters below replace it.
    super(
        "USER_RAISED_EXCEPTION",
        new scala.collection.immutable.Map.Map1<>("errorMessage", text),
        cause,
        new QueryContext[0],
        "");
    this.kind = kind;
    this.text = text;
  }

  public ErrorKind kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return "[" + kind.condition() + "] " + text + " SQLSTATE: " + kind.sqlState();
  }

  @Override
  public String getCondition() {
    return kind.condition();
  }

  @Override
  public String getSqlState() {
    return kind.sqlState();
  }

  @Override
  public Map<String, String> getMessageParameters() {
    return Map.of("message", text);
  }
}
