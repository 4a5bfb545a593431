package io.bucketwise.lookup;

import io.bucketwise.scan.BucketFiles;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.paimon.table.FileStoreTable;

/**
 * Selects the lookup files of data files that have left a table.
 *
 * @param liveFiles by bucket, for the buckets that were listed
 * @param wholeTable whether a bucket that was not listed is gone too
 */
public record Purge(String table, Map<String, Set<String>> liveFiles, boolean wholeTable)
    implements Serializable {

  public static Purge of(FileStoreTable table, List<BucketFiles> buckets, boolean wholeTable) {
    Map<String, Set<String>> live = new HashMap<>();
    for (BucketFiles bucket : buckets) {
      live.put(
          EntryKey.bucketOf(bucket.id()),
          bucket.files().stream()
              .map(file -> EntryKey.dataFileOf(file.meta()))
              .collect(Collectors.toSet()));
    }
    return new Purge(EntryKey.tableOf(table), live, wholeTable);
  }

  boolean selects(EntryKey key) {
    Set<String> live = liveFiles.get(key.bucket());
    return key.table().equals(table)
        && (live == null ? wholeTable : !live.contains(key.dataFile()));
  }
}
