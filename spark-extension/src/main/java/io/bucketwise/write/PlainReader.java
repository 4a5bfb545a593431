package io.bucketwise.write;

import io.bucketwise.table.BucketId;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.format.FileFormatDiscover;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFileRecordReader;
import org.apache.paimon.partition.PartitionUtils;
import org.apache.paimon.reader.FileRecordIterator;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils.PrimaryKeyFieldsExtractor;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.FormatReaderMapping;
import org.apache.paimon.utils.RoaringBitmap32;

/** Reads any data file row by row through Paimon, which evolves it to the table's schema. */
final class PlainReader {
  /** Takes each row with its position, and returns false to stop. */
  interface RowVisitor {
    boolean visit(long position, InternalRow row) throws IOException;
  }

  private record Layout(long schemaId, String format, RowType readType) {}

  private final FileStoreTable table;
  private final Map<Long, TableSchema> schemas = new HashMap<>();
  private final Map<Layout, FormatReaderMapping> mappings = new HashMap<>();

  PlainReader(FileStoreTable table) {
    this.table = table;
    // The table's own schema may not be stored yet.
    schemas.put(table.schema().id(), table.schema());
  }

  /** The schema that the file was written under. */
  TableSchema schemaOf(DataFileMeta file) {
    return schemas.computeIfAbsent(file.schemaId(), id -> table.schemaManager().schema(id));
  }

  Path pathOf(BucketId home, DataFileMeta file) {
    return file.externalPath()
        .map(Path::new)
        .orElseGet(
            () ->
                new Path(
                    table.store().pathFactory().bucketPath(home.partition(), home.bucket()),
                    file.fileName()));
  }

  /**
   * Visits the rows in {@code selection}, or all rows, and returns the bytes read. Each row has
   * just the fields of {@code readType}.
   */
  long read(
      BucketId home,
      DataFileMeta file,
      RowType readType,
      @Nullable RoaringBitmap32 selection,
      RowVisitor visitor)
      throws IOException {
    FormatReaderMapping mapping =
        mappings.computeIfAbsent(
            new Layout(file.schemaId(), file.fileFormat(), readType),
            layout -> mapping(file, readType));
    CountingFileIO fileIO = new CountingFileIO(table.fileIO());
    try (DataFileRecordReader reader = open(fileIO, home, file, readType, mapping, selection)) {
      boolean wanted = true;
      FileRecordIterator<InternalRow> batch;
      while (wanted && (batch = reader.readBatch()) != null) {
        InternalRow row;
        while (wanted && (row = batch.next()) != null) {
          wanted = visitor.visit(batch.returnedPosition(), row);
        }
        batch.releaseBatch();
      }
    }
    return fileIO.bytesRead();
  }

  private DataFileRecordReader open(
      FileIO fileIO,
      BucketId home,
      DataFileMeta file,
      RowType readType,
      FormatReaderMapping mapping,
      @Nullable RoaringBitmap32 selection)
      throws IOException {
    return new DataFileRecordReader(
        readType,
        mapping.getReaderFactory(),
        new FormatReaderContext(fileIO, pathOf(home, file), file.fileSize(), selection, null),
        /* ignoreCorruptFiles= */ false,
        /* ignoreLostFiles= */ false,
        mapping.getIndexMapping(),
        mapping.getCastMapping(),
        PartitionUtils.create(mapping.getPartitionPair(), home.partition()),
        /* rowTrackingEnabled= */ false,
        /* firstRowId= */ null,
        file.maxSequenceNumber(),
        Map.of());
  }

  private FormatReaderMapping mapping(DataFileMeta file, RowType readType) {
    return new FormatReaderMapping.Builder(
            FileFormatDiscover.of(table.coreOptions()),
            new ArrayList<>(readType.getFields()),
            PlainReader::storedFields,
            null,
            null,
            null)
        .build(file.fileFormat(), table.schema(), schemaOf(file));
  }

  private static List<DataField> storedFields(TableSchema schema) {
    if (schema.primaryKeys().isEmpty()) {
      return schema.fields();
    }
    PrimaryKeyFieldsExtractor fields = PrimaryKeyFieldsExtractor.EXTRACTOR;
    return KeyValue.createKeyValueFields(fields.keyFields(schema), fields.valueFields(schema));
  }
}
