package io.bucketwise.commit;

import java.io.File;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.apache.paimon.fs.Path;

/**
 * Keeps processes that commit to a table on a local disk apart. Paimon's LocalFileIO checks that a
 * snapshot's name is free and then renames, under a lock that only its own JVM sees.
 */
final class LocalCommitLock {
  /** A JVM may hold a file's lock only once. */
  private static final ConcurrentMap<String, Object> MONITORS = new ConcurrentHashMap<>();

  private LocalCommitLock() {}

  static <T> T around(Path table, Callable<T> commit) throws Exception {
    String scheme = table.toUri().getScheme();
    File directory = new File(table.toUri().getPath());
    if ((scheme != null && !scheme.equals("file")) || !directory.isDirectory()) {
      return commit.call();
    }
    File lockFile = new File(directory, ".bucketwise-commit.lock").getCanonicalFile();
    synchronized (MONITORS.computeIfAbsent(lockFile.getPath(), path -> new Object())) {
      try (FileChannel channel =
              FileChannel.open(
                  lockFile.toPath(), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
          FileLock ignored = channel.lock()) {
        return commit.call();
      }
    }
  }
}
