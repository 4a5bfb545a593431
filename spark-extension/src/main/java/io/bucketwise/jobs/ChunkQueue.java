package io.bucketwise.jobs;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import javax.annotation.Nullable;
import org.apache.spark.SparkEnv;

/** Holds a task's chunks until it has finished: the first in memory, the rest on its local disk. */
final class ChunkQueue implements Iterator<byte[]>, Closeable {
  private static final long MEMORY_BYTES = 16L << 20;

  private final Deque<byte[]> inMemory = new ArrayDeque<>();
  private final Deque<Integer> spilledLengths = new ArrayDeque<>();
  private @Nullable File spillPath;
  private @Nullable RandomAccessFile spill;
  private long bytes;
  private long spillRead;

  void add(byte[] chunk) {
    bytes += chunk.length;
    if (bytes <= MEMORY_BYTES) {
      inMemory.add(chunk);
      return;
    }
    try {
      if (spill == null) {
        spillPath = SparkEnv.get().blockManager().diskBlockManager().createTempLocalBlock()._2();
        spill = new RandomAccessFile(spillPath, "rw");
      }
      spill.write(chunk);
      spilledLengths.add(chunk.length);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  long bytes() {
    return bytes;
  }

  @Override
  public boolean hasNext() {
    return !inMemory.isEmpty() || !spilledLengths.isEmpty();
  }

  @Override
  public byte[] next() {
    if (!inMemory.isEmpty()) {
      return inMemory.remove();
    }
    byte[] chunk = new byte[spilledLengths.remove()];
    try {
      requireNonNull(spill).seek(spillRead);
      spill.readFully(chunk);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    spillRead += chunk.length;
    return chunk;
  }

  @Override
  public void close() throws IOException {
    if (spill != null && spillPath != null) {
      spill.close();
      Files.deleteIfExists(spillPath.toPath());
    }
  }
}
