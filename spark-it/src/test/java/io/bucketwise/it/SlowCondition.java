package io.bucketwise.it;

import java.util.function.BooleanSupplier;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/** The function {@code slow(n)}, which returns n once the test lets it. */
final class SlowCondition {
  private static volatile BooleanSupplier released;

  private SlowCondition() {}

  static void register(Lake lake, BooleanSupplier until) {
    released = until;
    UDF1<Integer, Integer> slow =
        value -> {
          while (!released.getAsBoolean()) {
            TaskContext.get().killTaskIfInterrupted();
            Thread.sleep(10);
          }
          return value;
        };
    lake.spark.udf().register("slow", slow, DataTypes.IntegerType);
  }
}
