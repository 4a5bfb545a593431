package io.bucketwise.catalyst;

import org.apache.paimon.utils.Filter;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.CacheManager;
import org.apache.spark.sql.execution.CachedData;
import java.lang.reflect.Method;
import scala.Function1;

/** Rebuilds cached tables and views by a test of their plans, which CacheManager keeps private. */
final class SparkCaches {
  private SparkCaches() {}

  static void recache(SparkSession session, Filter<LogicalPlan> stale)
      throws ReflectiveOperationException {
    Method recache =
        CacheManager.class.getDeclaredMethod(
            "recacheByCondition", SparkSession.class, Function1.class);
    recache.setAccessible(true);
    Function1<CachedData, Object> condition = cached -> stale.test(cached.plan());
    recache.invoke(session.sharedState().cacheManager(), session, condition);
  }
}
