package io.bucketwise.parquet;

import javax.annotation.Nullable;

/**
 * A decoded data page. An entry is a pair of levels, and those entries that are fully defined have
 * a value.
 *
 * @param repetitions null if the column doesn't repeat
 * @param definitions null if every entry has a value
 * @param values the page's own values, or the dictionary that {@code ids} point into
 * @param ids null for a PLAIN page
 * @param present the number of values
 */
record Page(
    int rows,
    int entries,
    int present,
    @Nullable int[] repetitions,
    @Nullable int[] definitions,
    PlainValues values,
    @Nullable int[] ids) {

  /** The index among the plain values of the page's n-th value. */
  int indexOf(int value) {
    return ids == null ? value : ids[value];
  }

  /** Walks forward by rows, and keeps the matching entry and value positions. */
  static final class Cursor {
    private final Page page;
    private final int maxDefinition;
    private int row;
    private int entry;
    private int value;

    Cursor(Page page, int maxDefinition) {
      this.page = page;
      this.maxDefinition = maxDefinition;
    }

    void moveTo(int targetRow) {
      int[] repetitions = page.repetitions();
      int targetEntry = repetitions == null ? targetRow : entry;
      for (; repetitions != null && row < targetRow; row++) {
        do {
          targetEntry++;
        } while (targetEntry < page.entries() && repetitions[targetEntry] != 0);
      }
      int[] definitions = page.definitions();
      if (definitions == null) {
        value = targetEntry;
      } else {
        for (int i = entry; i < targetEntry; i++) {
          value += definitions[i] == maxDefinition ? 1 : 0;
        }
      }
      entry = targetEntry;
    }

    int entry() {
      return entry;
    }

    int value() {
      return value;
    }

    /** The value of a flat column's current row. */
    @Nullable
    Object read(FlatType type) {
      int[] definitions = page.definitions();
      return definitions != null && definitions[entry] != maxDefinition
          ? null
          : type.decode(page.values(), page.indexOf(value));
    }
  }
}
