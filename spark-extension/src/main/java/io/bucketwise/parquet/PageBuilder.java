package io.bucketwise.parquet;

import java.util.Arrays;
import java.util.function.ToIntFunction;
import javax.annotation.Nullable;

/** Assembles a page from the stretches of an old page and new values between them. */
final class PageBuilder {
  private final Page old;
  private final int maxDefinition;
  private final PlainValues values;
  private final @Nullable int[] ids;
  private final @Nullable int[] repetitions;
  private @Nullable int[] definitions;
  private int entries;
  private int present;

  /** A dictionary page keeps pointing into {@code dictionary}, and a PLAIN one uses the buffer. */
  PageBuilder(Page old, int width, int maxDefinition, PlainValues dictionary, ReusedBytes buffer) {
    this.old = old;
    this.maxDefinition = maxDefinition;
    boolean plain = old.ids() == null;
    this.values =
        plain
            ? new PlainValues(width, old.entries(), buffer.atLeast(old.values().byteSize() + 256))
            : dictionary;
    this.ids = plain ? null : new int[old.entries()];
    this.repetitions = old.repetitions() == null ? null : new int[old.entries()];
    this.definitions = old.definitions() == null ? null : new int[old.entries()];
  }

  /** Copies the old page from the given entry and value up to the cursor. */
  void copy(int fromEntry, int fromValue, Page.Cursor to) {
    int entryCount = to.entry() - fromEntry;
    int valueCount = to.value() - fromValue;
    if (entryCount == 0) {
      return;
    }
    if (repetitions != null) {
      System.arraycopy(old.repetitions(), fromEntry, repetitions, entries, entryCount);
    }
    if (definitions != null && old.definitions() != null) {
      System.arraycopy(old.definitions(), fromEntry, definitions, entries, entryCount);
    } else if (definitions != null) {
      Arrays.fill(definitions, entries, entries + entryCount, maxDefinition);
    }
    if (ids == null) {
      values.addRange(old.values(), fromValue, to.value());
    } else {
      System.arraycopy(old.ids(), fromValue, ids, present, valueCount);
    }
    entries += entryCount;
    present += valueCount;
  }

  void addNull() {
    if (maxDefinition == 0) {
      throw new IllegalArgumentException("A required Parquet column cannot hold a null");
    }
    if (definitions == null) {
      definitions = new int[old.entries()];
      Arrays.fill(definitions, 0, entries, maxDefinition);
    }
    definitions[entries++] = 0;
  }

  void add(Object value, FlatType type, ToIntFunction<Object> dictionaryId) {
    if (ids == null) {
      type.encode(value, values);
    } else {
      ids[present] = dictionaryId.applyAsInt(value);
    }
    if (definitions != null) {
      definitions[entries] = maxDefinition;
    }
    entries++;
    present++;
  }

  Page build(int rows) {
    return new Page(rows, entries, present, repetitions, definitions, values, ids);
  }
}
