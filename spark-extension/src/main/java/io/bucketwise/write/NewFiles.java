package io.bucketwise.write;

import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;

/** The files that one task creates. Each is added before its first byte, so none is forgotten. */
public final class NewFiles {
  private final FileIO fileIO;
  private final List<Path> paths = new ArrayList<>();

  public NewFiles(FileIO fileIO) {
    this.fileIO = fileIO;
  }

  public synchronized Path add(Path path) {
    paths.add(path);
    return path;
  }

  public synchronized List<Path> paths() {
    return List.copyOf(paths);
  }

  public synchronized void deleteAll() {
    paths.forEach(fileIO::deleteQuietly);
    paths.clear();
  }
}
