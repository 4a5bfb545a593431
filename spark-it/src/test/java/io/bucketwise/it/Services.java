package io.bucketwise.it;

import io.bucketwise.local.LocalFluss;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;

/** Runs one service for the Python tests, until standard input ends. */
public final class Services {
  private Services() {}

  public static void main(String[] words) throws Exception {
    String address =
        switch (words[0]) {
          case "fluss" ->
              LocalFluss.start(Path.of(words[1])).catalogOptions().get("fluss.bootstrap.servers");
          case "metastore" -> Metastore.uri();
          default -> hdfs(words[1]);
        };
    System.out.println("address " + address);
    System.in.readAllBytes();
    System.exit(0);
  }

  /** By reflection, to keep the mini cluster's own Hadoop off the Java tests' class path. */
  private static String hdfs(String directory) throws Exception {
    Configuration conf = new Configuration();
    conf.set("hdfs.minidfs.basedir", directory);
    Class<?> builder = Class.forName("org.apache.hadoop.hdfs.MiniDFSCluster$Builder");
    Object cluster =
        builder
            .getMethod("build")
            .invoke(builder.getConstructor(Configuration.class).newInstance(conf));
    return "hdfs://127.0.0.1:" + cluster.getClass().getMethod("getNameNodePort").invoke(cluster);
  }
}
