package io.bucketwise.runtime;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

class RuntimeJarTest {
  @Test
  void bundlesNeitherSparkNorPaimon() throws IOException {
    List<String> foreign =
        files().stream()
            .filter(name -> !name.startsWith("io/bucketwise/"))
            .filter(name -> !name.startsWith("META-INF/") || name.endsWith(".class"))
            .toList();
    assertEquals(List.of(), foreign);
  }

  @Test
  void holdsEveryModuleThatUsersNeed() throws IOException {
    List<String> files = files();
    assertTrue(files.contains("io/bucketwise/BucketwiseCatalog.class"));
    assertTrue(files.contains("io/bucketwise/table/ErrorKind.class"));
  }

  private static List<String> files() throws IOException {
    try (ZipFile jar = new ZipFile(System.getProperty("runtime.jar"))) {
      return jar.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName).toList();
    }
  }
}
