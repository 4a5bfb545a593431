package io.bucketwise.parquet;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import javax.annotation.Nullable;
import org.apache.paimon.shade.org.apache.parquet.bytes.BytesInput;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.page.DictionaryPage;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.paimon.shade.org.apache.parquet.io.api.Binary;

/**
 * Edits one column chunk as bytes, page by page.
 *
 * <p>A PLAIN page is copied around its changes and compressed at once. Dictionary pages wait for
 * the chunk's end, when it is known which entries are still in use: the others are dropped, so that
 * no deleted value stays in the file. Statistics and the bloom filter are computed from what is
 * left. A page whose bytes would not change is not compressed again.
 */
public final class ChunkEditor {
  /** A dictionary page, with its stored form if no edit touched it. */
  private record Waiting(int slot, Page page, @Nullable Chunk.Stored unchanged) {}

  private final Chunk chunk;
  private final ColumnEdits edits;
  private final @Nullable FlatType type;
  private final @Nullable BloomFilter bloomFilter;
  private final PageCodec codecs;
  private final PlainValues dictionary;
  private final int oldDictionarySize;
  private final Map<Binary, Integer> idsByBytes = new HashMap<>();
  private final List<Object> cutValues = new ArrayList<>();
  private final SortedMap<Integer, EditedChunk.DataPage> pages = new TreeMap<>();
  private int nextEdit;

  private ChunkEditor(
      Chunk chunk,
      ColumnEdits edits,
      @Nullable FlatType type,
      @Nullable BloomFilter bloomFilter,
      PageCodec codecs)
      throws IOException {
    this.chunk = chunk;
    this.edits = edits;
    this.type = type;
    this.bloomFilter = bloomFilter;
    this.codecs = codecs;
    PlainValues old = chunk.dictionary(codecs);
    this.oldDictionarySize = old.size();
    this.dictionary = new PlainValues(chunk.width(), old.size(), old.byteSize());
    dictionary.addRange(old, 0, old.size());
  }

  /**
   * Applies the edits.
   *
   * @param type null if no value is replaced or wanted
   * @param bloomFilter an empty filter to fill, if the chunk is to have one
   */
  public static EditedChunk edit(
      Chunk chunk,
      ColumnEdits edits,
      @Nullable FlatType type,
      @Nullable BloomFilter bloomFilter,
      PageCodec codecs,
      ParquetSettings settings)
      throws IOException {
    return new ChunkEditor(chunk, edits, type, bloomFilter, codecs).run(settings);
  }

  private EditedChunk run(ParquetSettings settings) throws IOException {
    List<Waiting> waiting = new ArrayList<>();
    int firstRow = 0;
    int slot = 0;
    for (Chunk.Stored stored : chunk.pages()) {
      Page old = chunk.decode(stored, codecs);
      boolean touched = hasEditBefore(firstRow + old.rows());
      Page page = touched ? apply(old, firstRow) : old;
      firstRow += old.rows();
      if (page.rows() > 0 && page.ids() != null) {
        waiting.add(new Waiting(slot++, page, touched ? null : stored));
      } else if (page.rows() > 0) {
        finish(slot++, page, page.values(), touched ? null : stored);
      }
    }
    if (nextEdit < edits.size()) {
      throw new IOException(chunk.column() + " ends before row " + edits.row(nextEdit));
    }
    DictionaryPage dictionaryPage = finishDictionaryPages(waiting, settings);
    return new EditedChunk(dictionaryPage, List.copyOf(pages.values()), bloomFilter, cutValues);
  }

  private boolean hasEditBefore(int row) {
    return nextEdit < edits.size() && edits.row(nextEdit) < row;
  }

  private Page apply(Page old, int firstRow) {
    PageBuilder page =
        new PageBuilder(
            old, chunk.width(), chunk.maxDefinition(), dictionary, codecs.editedValues());
    Page.Cursor cursor = new Page.Cursor(old, chunk.maxDefinition());
    ToIntFunction<Object> ids = this::dictionaryId;
    int rows = old.rows();
    while (true) {
      boolean edited = hasEditBefore(firstRow + old.rows());
      int row = edited ? edits.row(nextEdit) - firstRow : old.rows();
      int fromEntry = cursor.entry();
      int fromValue = cursor.value();
      cursor.moveTo(row);
      page.copy(fromEntry, fromValue, cursor);
      if (!edited) {
        return page.build(rows);
      }
      Object value = edits.value(nextEdit);
      if (edits.isCut(nextEdit)) {
        rows--;
        if (edits.isWanted(nextEdit)) {
          cutValues.add(cursor.read(requireNonNull(type)));
        }
      } else if (value == null) {
        page.addNull();
      } else {
        page.add(value, requireNonNull(type), ids);
      }
      cursor.moveTo(row + 1);
      nextEdit++;
    }
  }

  private int dictionaryId(Object value) {
    if (idsByBytes.isEmpty()) {
      for (int id = 0; id < dictionary.size(); id++) {
        idsByBytes.put(dictionary.binaryAt(id), id);
      }
    }
    PlainValues encoded = new PlainValues(chunk.width(), 1, 16);
    requireNonNull(type).encode(value, encoded);
    Integer id = idsByBytes.putIfAbsent(encoded.binaryAt(0), dictionary.size());
    if (id != null) {
      return id;
    }
    dictionary.addRange(encoded, 0, 1);
    return dictionary.size() - 1;
  }

  @SuppressWarnings("deprecation") // Version 1 pages, which Paimon writes, use PLAIN_DICTIONARY.
  private @Nullable DictionaryPage finishDictionaryPages(
      List<Waiting> waiting, ParquetSettings settings) throws IOException {
    int[] lastSeenIn = new int[dictionary.size()];
    List<PlainValues> distinct = new ArrayList<>();
    for (Waiting next : waiting) {
      distinct.add(distinctValues(next.page(), lastSeenIn, distinct.size() + 1));
    }
    PlainValues kept = new PlainValues(chunk.width(), dictionary.size(), dictionary.byteSize());
    int[] newIds = new int[dictionary.size()];
    for (int id = 0; id < newIds.length; id++) {
      if (lastSeenIn[id] != 0) {
        newIds[id] = kept.size();
        kept.addRange(dictionary, id, id + 1);
      }
    }
    boolean overgrown =
        kept.size() > oldDictionarySize && kept.byteSize() > settings.maxDictionaryBytes();
    boolean usable = kept.size() > 0 && !overgrown;
    boolean sameIds = usable && kept.size() == dictionary.size();
    for (int i = 0; i < waiting.size(); i++) {
      Waiting next = waiting.get(i);
      Page page = usable ? renumbered(next.page(), kept, newIds) : asPlain(next.page());
      finish(next.slot(), page, distinct.get(i), sameIds ? next.unchanged() : null);
    }
    if (!usable) {
      return null;
    }
    BytesInput bytes = codecs.compress(chunk.codec(), kept.data(), kept.byteSize());
    return new DictionaryPage(bytes, kept.byteSize(), kept.size(), Encoding.PLAIN_DICTIONARY);
  }

  private PlainValues distinctValues(Page page, int[] lastSeenIn, int pageNumber) {
    int[] ids = requireNonNull(page.ids());
    PlainValues values = new PlainValues(chunk.width(), 64, 1024);
    for (int i = 0; i < page.present(); i++) {
      if (lastSeenIn[ids[i]] != pageNumber) {
        lastSeenIn[ids[i]] = pageNumber;
        values.addRange(dictionary, ids[i], ids[i] + 1);
      }
    }
    return values;
  }

  private Page renumbered(Page page, PlainValues kept, int[] newIds) {
    int[] ids = requireNonNull(page.ids());
    if (kept.size() < newIds.length) {
      for (int i = 0; i < page.present(); i++) {
        ids[i] = newIds[ids[i]];
      }
    }
    return withValues(page, kept, ids);
  }

  private Page asPlain(Page page) {
    PlainValues values = new PlainValues(chunk.width(), page.present(), page.present() * 8);
    for (int i = 0; i < page.present(); i++) {
      values.addRange(dictionary, page.indexOf(i), page.indexOf(i) + 1);
    }
    return withValues(page, values, null);
  }

  private static Page withValues(Page page, PlainValues values, @Nullable int[] ids) {
    return new Page(
        page.rows(),
        page.entries(),
        page.present(),
        page.repetitions(),
        page.definitions(),
        values,
        ids);
  }

  @SuppressWarnings("deprecation") // Version 1 pages, which Paimon writes, use PLAIN_DICTIONARY.
  private void finish(int slot, Page page, PlainValues values, @Nullable Chunk.Stored unchanged)
      throws IOException {
    for (int i = 0; bloomFilter != null && i < values.size(); i++) {
      bloomFilter.insertHash(bloomFilter.hash(values.binaryAt(i)));
    }
    BytesInput bytes;
    int size;
    if (unchanged == null) {
      PageFormat.Encoded encoded = chunk.format().encode(page, codecs.encodedPage());
      size = encoded.length();
      bytes = codecs.compress(chunk.codec(), encoded.data(), size);
    } else {
      size = unchanged.size();
      bytes = chunk.compressedBytes(unchanged);
    }
    Statistics<?> statistics =
        PageBounds.of(chunk.column().getPrimitiveType(), values, page.entries() - page.present());
    Encoding encoding = page.ids() == null ? Encoding.PLAIN : Encoding.PLAIN_DICTIONARY;
    pages.put(
        slot,
        new EditedChunk.DataPage(bytes, size, page.rows(), page.entries(), statistics, encoding));
  }
}
