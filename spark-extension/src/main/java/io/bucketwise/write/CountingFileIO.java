package io.bucketwise.write;

import java.io.IOException;
import java.util.concurrent.atomic.LongAdder;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.FileStatus;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.SeekableInputStreamWrapper;

/** Counts the bytes that are read through it, which Paimon's readers do not report. */
final class CountingFileIO implements FileIO {
  private final FileIO files;
  private final LongAdder bytesRead = new LongAdder();

  CountingFileIO(FileIO files) {
    this.files = files;
  }

  long bytesRead() {
    return bytesRead.sum();
  }

  @Override
  public SeekableInputStream newInputStream(Path path) throws IOException {
    return new SeekableInputStreamWrapper(files.newInputStream(path)) {
      @Override
      public int read() throws IOException {
        int value = super.read();
        bytesRead.add(value < 0 ? 0 : 1);
        return value;
      }

      @Override
      public int read(byte[] target, int offset, int length) throws IOException {
        int count = super.read(target, offset, length);
        bytesRead.add(Math.max(count, 0));
        return count;
      }
    };
  }

  @Override
  public boolean isObjectStore() {
    return files.isObjectStore();
  }

  @Override
  public void configure(CatalogContext context) {
    files.configure(context);
  }

  @Override
  public PositionOutputStream newOutputStream(Path path, boolean overwrite) throws IOException {
    return files.newOutputStream(path, overwrite);
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    return files.getFileStatus(path);
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    return files.listStatus(path);
  }

  @Override
  public boolean exists(Path path) throws IOException {
    return files.exists(path);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return files.delete(path, recursive);
  }

  @Override
  public boolean mkdirs(Path path) throws IOException {
    return files.mkdirs(path);
  }

  @Override
  public boolean rename(Path source, Path target) throws IOException {
    return files.rename(source, target);
  }
}
