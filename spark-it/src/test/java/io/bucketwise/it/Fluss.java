package io.bucketwise.it;

import io.bucketwise.local.LocalFluss;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.fluss.client.Connection;

/** The suite's Fluss cluster. Its segments are tiny, so that a test can see records expire. */
final class Fluss {
  private static LocalFluss cluster;
  private static Connection connection;

  private Fluss() {}

  static synchronized LocalFluss cluster() {
    try {
      if (cluster == null) {
        cluster =
            LocalFluss.start(
                Lake.temporaryDirectory(),
                "log.segment.file-size: 4kb",
                "remote.log.task-interval-duration: 1s");
        connection = cluster.connect();
      }
      return cluster;
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Fluss's own client. */
  static Connection client() {
    cluster();
    return connection;
  }

  /** The statements that switch a session to a catalog of ours with these options. */
  static List<String> useCatalog(String db, Map<String, String> options) {
    String set = "SET `spark.sql.catalog.live%s` = %s";
    List<String> statements = new ArrayList<>();
    statements.add(set.formatted("", "io.bucketwise.BucketwiseCatalog"));
    statements.add(set.formatted(".warehouse", "hooked:" + Lake.WAREHOUSE));
    options.forEach((key, value) -> statements.add(set.formatted("." + key, value)));
    statements.add("USE live." + db);
    return statements;
  }
}
