package io.bucketwise.lookup;

import java.io.Closeable;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import javax.annotation.Nullable;

/** A bounded cache of lookup files. Any entry may vanish at any time. Thread-safe. */
public interface LookupStore {
  /** The bytes of one entry, which stay readable even if it is evicted meanwhile. */
  interface Content extends Closeable {
    long size() throws IOException;

    byte[] read(long position, int length) throws IOException;

    static Content of(File path) throws FileNotFoundException {
      RandomAccessFile file = new RandomAccessFile(path, "r");
      return new Content() {
        @Override
        public long size() throws IOException {
          return file.length();
        }

        @Override
        public byte[] read(long position, int length) throws IOException {
          byte[] bytes = new byte[length];
          file.seek(position);
          file.readFully(bytes);
          return bytes;
        }

        @Override
        public void close() throws IOException {
          file.close();
        }
      };
    }
  }

  @Nullable
  Content open(EntryKey key) throws IOException;

  /** A path of the builder's own, which nobody else sees before {@link #publish}. */
  File newDraft(File scratchDirectory) throws IOException;

  /** Takes the draft's content if it fits. The builder deletes what is left of the draft. */
  void publish(EntryKey key, File draft) throws IOException;

  void purge(Purge purge) throws IOException;

  long sizeInBytes() throws IOException;
}
