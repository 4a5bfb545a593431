package io.bucketwise.parquet;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import javax.annotation.Nullable;
import org.apache.paimon.shade.org.apache.parquet.bytes.BytesInput;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.format.Encoding;
import org.apache.paimon.shade.org.apache.parquet.format.PageHeader;
import org.apache.paimon.shade.org.apache.parquet.format.PageType;
import org.apache.paimon.shade.org.apache.parquet.format.Util;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** One column of one row group, still compressed. Pages are decoded when they are asked for. */
public final class Chunk {
  /** A data page as the file has it. */
  record Stored(int offset, int length, int size, int entries, boolean usesDictionary) {}

  private final ColumnDescriptor column;
  private final CompressionCodecName codec;
  private final PageFormat format;
  private final byte[] data;
  private final List<Stored> pages = new ArrayList<>();
  private final Map<Stored, Page> retained = new HashMap<>();
  private @Nullable Stored storedDictionary;
  private @Nullable PlainValues dictionary;
  private boolean retaining;

  /** The data is a series of whole pages, each with its header. */
  Chunk(ColumnDescriptor column, CompressionCodecName codec, byte[] data) throws IOException {
    this.column = column;
    this.codec = codec;
    this.format = new PageFormat(column);
    this.data = data;
    ByteArrayInputStream in = new ByteArrayInputStream(data);
    while (in.available() > 0) {
      PageHeader header = Util.readPageHeader(in);
      int offset = data.length - in.available();
      int length = header.getCompressed_page_size();
      int size = header.getUncompressed_page_size();
      if (header.getType() == PageType.DICTIONARY_PAGE) {
        int entries = header.getDictionary_page_header().getNum_values();
        storedDictionary = new Stored(offset, length, size, entries, false);
      } else if (header.getType() == PageType.DATA_PAGE) {
        int entries = header.getData_page_header().getNum_values();
        boolean plain = header.getData_page_header().getEncoding() == Encoding.PLAIN;
        pages.add(new Stored(offset, length, size, entries, !plain));
      } else {
        throw new IOException("Unexpected " + header.getType() + " in " + column);
      }
      verifyChecksum(header, offset, length);
      in.skipNBytes(length);
    }
  }

  /** An edit would give damaged bytes a new, valid checksum. */
  private void verifyChecksum(PageHeader header, int offset, int length) throws IOException {
    if (header.isSetCrc()) {
      CRC32 checksum = new CRC32();
      checksum.update(data, offset, length);
      if ((int) checksum.getValue() != header.getCrc()) {
        throw new IOException("A Parquet page of " + column + " fails its checksum");
      }
    }
  }

  /** Keeps the pages that are decoded from now on, for a chunk that is read and then edited. */
  public Chunk retaining() {
    retaining = true;
    return this;
  }

  /** The values of a flat column at the ascending rows. Other pages are not decompressed. */
  public Object[] fetch(int[] rows, FlatType type, PageCodec codecs) throws IOException {
    Object[] values = new Object[rows.length];
    int next = 0;
    int firstRow = 0;
    for (Stored stored : pages) {
      int end = firstRow + stored.entries();
      if (next < rows.length && rows[next] < end) {
        Page.Cursor cursor = new Page.Cursor(decode(stored, codecs), maxDefinition());
        for (; next < rows.length && rows[next] < end; next++) {
          cursor.moveTo(rows[next] - firstRow);
          values[next] = cursor.read(type);
        }
      }
      firstRow = end;
    }
    if (next < rows.length) {
      throw new IOException(column + " ends before row " + rows[next]);
    }
    return values;
  }

  /** A PLAIN page that is not retained is valid only until the next is decoded. */
  Page decode(Stored stored, PageCodec codecs) throws IOException {
    Page page = retained.get(stored);
    if (page == null) {
      PlainValues entries = stored.usesDictionary() ? dictionary(codecs) : null;
      page = format.decode(decompress(stored, codecs, retaining), stored.entries(), entries);
      if (retaining) {
        retained.put(stored, page);
      }
    }
    return page;
  }

  /** Empty if the chunk has none. */
  PlainValues dictionary(PageCodec codecs) throws IOException {
    if (dictionary == null) {
      dictionary =
          storedDictionary == null
              ? new PlainValues(width(), 0, 0)
              : new PlainValues(
                  width(),
                  decompress(storedDictionary, codecs, true),
                  0,
                  storedDictionary.entries());
    }
    return dictionary;
  }

  private byte[] decompress(Stored stored, PageCodec codecs, boolean kept) throws IOException {
    return codecs.decompress(codec, data, stored.offset(), stored.length(), stored.size(), kept);
  }

  BytesInput compressedBytes(Stored stored) {
    return BytesInput.from(data, stored.offset(), stored.length());
  }

  List<Stored> pages() {
    return pages;
  }

  ColumnDescriptor column() {
    return column;
  }

  CompressionCodecName codec() {
    return codec;
  }

  PageFormat format() {
    return format;
  }

  int width() {
    return PlainValues.widthOf(column.getPrimitiveType());
  }

  int maxDefinition() {
    return column.getMaxDefinitionLevel();
  }
}
