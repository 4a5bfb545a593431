package io.bucketwise.parquet;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.paimon.format.parquet.ParquetInputFile;
import org.apache.paimon.format.parquet.ParquetInputStream;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.format.parquet.ParquetUtil;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.paimon.shade.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.paimon.shade.org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;
import org.apache.paimon.types.DataField;
import org.apache.paimon.utils.IOUtils;

/** An open Parquet file whose chunks are read as bytes. Not thread-safe. */
public final class ParquetSource implements Closeable {
  private static final Set<String> EDITABLE_ENCODINGS =
      Set.of("PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED");

  private final ParquetFileReader reader;
  private final ParquetInputStream stream;
  private final FileMetaData metadata;
  private final List<ColumnDescriptor> leaves;

  public ParquetSource(FileIO fileIO, Path path, long size, ParquetSettings settings)
      throws IOException {
    ParquetInputFile file = ParquetInputFile.fromPath(fileIO, path, size);
    this.stream = file.newStream();
    try {
      this.reader =
          new ParquetFileReader(
              file,
              ParquetUtil.getParquetReadOptionsBuilder(settings.options()).build(),
              stream,
              null);
    } catch (IOException | RuntimeException e) {
      IOUtils.closeQuietly(stream);
      throw e;
    }
    this.metadata = reader.getFileMetaData();
    this.leaves = metadata.getSchema().getColumns();
  }

  public MessageType schema() {
    return metadata.getSchema();
  }

  public List<ColumnDescriptor> leaves() {
    return leaves;
  }

  public int groupCount() {
    return reader.getRowGroups().size();
  }

  public int rowCount(int group) {
    return Math.toIntExact(reader.getRowGroups().get(group).getRowCount());
  }

  /** Whether a new file would have this schema and these codecs, and every chunk can be edited. */
  public boolean canSplice(MessageType currentSchema, ParquetSettings settings) {
    return schema().asGroupType().getFields().equals(currentSchema.getFields())
        && reader.getRowGroups().stream()
            .flatMap(group -> group.getColumns().stream())
            .allMatch(
                chunk ->
                    isEditable(chunk)
                        && settings.writes(chunk.getCodec(), chunk.getPath().toDotString()));
  }

  /** The leaf that holds exactly this flat field, or -1 if there is none that we can decode. */
  public int leafOf(DataField field) {
    Type expected = ParquetSchemaConverter.convertToParquetType(field);
    for (int leaf = 0; leaf < leaves.size(); leaf++) {
      if (leaves.get(leaf).getPath().length == 1
          && leaves.get(leaf).getPrimitiveType().equals(expected)) {
        int found = leaf;
        return IntStream.range(0, groupCount()).allMatch(group -> isEditable(chunk(group, found)))
            ? leaf
            : -1;
      }
    }
    return -1;
  }

  private static boolean isEditable(ColumnChunkMetaData chunk) {
    return !chunk.isEncrypted()
        && chunk.getTotalSize() < Integer.MAX_VALUE / 2
        && chunk.getEncodingStats() != null
        && !chunk.getEncodingStats().usesV2Pages()
        && chunk.getEncodings().stream().allMatch(e -> EDITABLE_ENCODINGS.contains(e.name()));
  }

  /**
   * Whether the footer gives the chunk's exact bounds. Parquet drops those with a NaN or a very
   * long value, and moves a bound of zero to the other zero.
   */
  public boolean hasExactBounds(int group, int leaf) {
    ColumnChunkMetaData chunk = chunk(group, leaf);
    Statistics<?> statistics = chunk.getStatistics();
    if (statistics == null || !statistics.isNumNullsSet()) {
      return false;
    }
    if (!statistics.hasNonNullValue()) {
      return statistics.getNumNulls() == chunk.getValueCount();
    }
    return Stream.of(statistics.genericGetMin(), statistics.genericGetMax())
        .noneMatch(
            bound ->
                (bound instanceof Double || bound instanceof Float)
                    && ((Number) bound).doubleValue() == 0);
  }

  public Chunk read(int group, int leaf) throws IOException {
    ColumnChunkMetaData chunk = chunk(group, leaf);
    byte[] data = new byte[(int) chunk.getTotalSize()];
    stream.seek(chunk.getStartingPos());
    stream.readFully(data);
    return new Chunk(leaves.get(leaf), chunk.getCodec(), data);
  }

  /** Reads only the pages of a flat column that hold the ascending rows. */
  public Selection readPagesOf(int group, int leaf, int[] rows) throws IOException {
    ColumnChunkMetaData chunk = chunk(group, leaf);
    boolean fewRows = rows.length < 4 + chunk.getValueCount() / 10_000;
    OffsetIndex index = fewRows ? reader.readOffsetIndex(chunk) : null;
    if (index == null) {
      return new Selection(read(group, leaf), rows);
    }
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    data.write(bytesAt(chunk.getStartingPos(), index.getOffset(0) - chunk.getStartingPos()));
    int[] shifted = new int[rows.length];
    int next = 0;
    long skipped = 0;
    for (int page = 0; page < index.getPageCount() && next < rows.length; page++) {
      long end = index.getLastRowIndex(page, rowCount(group)) + 1;
      if (rows[next] >= end) {
        skipped += end - index.getFirstRowIndex(page);
        continue;
      }
      data.write(bytesAt(index.getOffset(page), index.getCompressedPageSize(page)));
      for (; next < rows.length && rows[next] < end; next++) {
        shifted[next] = (int) (rows[next] - skipped);
      }
    }
    return new Selection(
        new Chunk(leaves.get(leaf), chunk.getCodec(), data.toByteArray()), shifted);
  }

  /** Some pages of a chunk, and where the wanted rows lie among them. */
  public record Selection(Chunk pages, int[] rows) {}

  private byte[] bytesAt(long offset, long length) throws IOException {
    byte[] data = new byte[Math.toIntExact(length)];
    stream.seek(offset);
    stream.readFully(data);
    return data;
  }

  /** An empty bloom filter of the size of the chunk's, if it has one. */
  public @Nullable BloomFilter emptyBloomFilter(int group, int leaf) throws IOException {
    BloomFilter old = reader.readBloomFilter(chunk(group, leaf));
    return old == null ? null : new BlockSplitBloomFilter(new byte[old.getBitsetSize()]);
  }

  /** Copies a chunk byte for byte, with its page indexes and bloom filter. */
  void copyTo(ParquetFileWriter writer, int group, int leaf) throws IOException {
    ColumnChunkMetaData chunk = chunk(group, leaf);
    writer.appendColumnChunk(
        leaves.get(leaf),
        stream,
        chunk,
        reader.readBloomFilter(chunk),
        reader.readColumnIndex(chunk),
        reader.readOffsetIndex(chunk));
  }

  Map<String, String> keyValues() {
    return metadata.getKeyValueMetaData();
  }

  ColumnChunkMetaData chunk(int group, int leaf) {
    return reader.getRowGroups().get(group).getColumns().get(leaf);
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
