package io.bucketwise.lookup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LookupStoreTest {
  @TempDir Path directory;

  private LookupStore store(String kind, long maxBytes) {
    return kind.equals("disk") ? new DiskStore(directory, maxBytes) : new MemoryStore(maxBytes);
  }

  private static EntryKey key(String name) {
    return new EntryKey("table", "bucket", name, "layout");
  }

  private void put(LookupStore store, String name, int size) {
    try {
      Thread.sleep(3);
      File draft = store.newDraft(directory.toFile());
      Files.writeString(draft.toPath(), name.substring(0, 1).repeat(size));
      store.publish(key(name), draft);
      Files.deleteIfExists(draft.toPath());
      Thread.sleep(3);
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private static boolean has(LookupStore store, String name) throws IOException {
    try (LookupStore.Content content = store.open(key(name))) {
      return content != null;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk"})
  void evictsTheLeastRecentlyUsedAndKeepsOpenEntriesReadable(String kind) throws IOException {
    LookupStore store = store(kind, 700_000);
    put(store, "a", 300_000);
    try (LookupStore.Content open = store.open(key("a"))) {
      put(store, "b", 300_000);
      put(store, "c", 300_000);
      assertFalse(has(store, "a"));
      assertEquals("aaaa", new String(open.read(262_142, 4), UTF_8));
    }
    assertTrue(has(store, "b"));
    put(store, "d", 300_000);
    put(store, "toolarge", 700_001);
    assertEquals(
        List.of(true, false, true, false),
        List.of(has(store, "b"), has(store, "c"), has(store, "d"), has(store, "toolarge")));
    assertEquals(600_000, store.sizeInBytes());
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk"})
  void buildersThatCollideOnTheLockKeepTheBound(String kind) throws IOException {
    LookupStore shared = store(kind, 1000);
    CompletableFuture.allOf(
            IntStream.range(0, 40)
                .mapToObj(
                    i ->
                        CompletableFuture.runAsync(
                            () ->
                                put(
                                    kind.equals("disk") ? store(kind, 1000) : shared,
                                    "k" + i % 7,
                                    300),
                            task -> new Thread(task).start()))
                .toArray(CompletableFuture[]::new))
        .join();
    assertEquals(900, shared.sizeInBytes());
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "disk"})
  void purgesOnlyWhatHasLeftItsOwnTable(String kind) throws IOException {
    LookupStore store = store(kind, 1000);
    put(store, "live", 1);
    put(store, "gone", 1);
    store.purge(new Purge("other", Map.of(), true));
    store.purge(new Purge("table", Map.of(), false));
    assertEquals(2, store.sizeInBytes());
    store.purge(new Purge("table", Map.of("bucket", Set.of("live")), false));
    assertEquals(List.of(true, false), List.of(has(store, "live"), has(store, "gone")));
  }
}
