package io.bucketwise.parquet;

import java.util.Locale;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.org.apache.parquet.column.ParquetProperties;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** The table's Parquet options, resolved as Paimon's ParquetFileFormat does. */
public record ParquetSettings(Options options, String compression, int zstdLevel) {
  public static ParquetSettings of(CoreOptions table) {
    Options options = new Options();
    table
        .toMap()
        .forEach(
            (key, value) -> {
              if (key.toLowerCase(Locale.ROOT).startsWith("parquet.")) {
                options.set(key, value);
              }
            });
    return new ParquetSettings(
        options,
        options.getString("parquet.compression", table.fileCompression()),
        options.getInteger(
            "parquet.compression.codec.zstd.level",
            table.toConfiguration().get(CoreOptions.FILE_COMPRESSION_ZSTD_LEVEL)));
  }

  /** Whether a new file would have the column in this codec. */
  boolean writes(CompressionCodecName codec, String column) {
    String name = options.getString("parquet.compression#" + column, compression);
    return codec.name().equalsIgnoreCase(name.equalsIgnoreCase("none") ? "uncompressed" : name);
  }

  int maxDictionaryBytes() {
    return options.getInteger(
        "parquet.dictionary.page.size", ParquetProperties.DEFAULT_DICTIONARY_PAGE_SIZE);
  }

  int columnIndexTruncateLength() {
    return options.getInteger(
        "parquet.columnindex.truncate.length",
        ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH);
  }

  int statisticsTruncateLength() {
    return options.getInteger(
        "parquet.statistics.truncate.length", ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH);
  }
}
