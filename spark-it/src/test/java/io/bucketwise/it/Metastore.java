package io.bucketwise.it;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.paimon.utils.ExecutorThreadFactory;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** The suite's Hive Metastore, on Derby. Hive's own main class cannot listen on loopback alone. */
final class Metastore {
  private static String uri;

  private Metastore() {}

  static synchronized String uri() {
    try {
      if (uri == null) {
        uri = "thrift://127.0.0.1:" + start();
      }
      return uri;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  private static int start() throws Exception {
    java.nio.file.Path directory = Lake.temporaryDirectory();
    System.setProperty("derby.stream.error.file", directory.resolve("derby.log").toString());
    HiveConf conf = new HiveConf();
    conf.set("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true");
    conf.set("datanucleus.schema.autoCreateAll", "true");
    conf.set("hive.metastore.schema.verification", "false");
    conf.set("hive.metastore.warehouse.dir", "file:" + directory);
    IHMSHandler handler =
        RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    TServerSocket socket =
        new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    TThreadPoolServer server =
        new TThreadPoolServer(
            new TThreadPoolServer.Args(socket)
                .processor(new TUGIBasedProcessor<>(handler))
                .transportFactory(new TUGIContainingTransport.Factory())
                .executorService(
                    Executors.newCachedThreadPool(new ExecutorThreadFactory("metastore"))));
    new ExecutorThreadFactory("metastore-server").newThread(server::serve).start();
    return socket.getServerSocket().getLocalPort();
  }
}
