package io.bucketwise.engine;

import java.io.Serializable;
import java.util.EnumMap;
import java.util.Locale;

/** A statement's figures, for its result row and the Spark UI. */
public final class Counts implements Serializable {
  /** The result row's columns, in order. */
  public enum Figure {
    NUM_AFFECTED_ROWS,
    NUM_UPDATED_ROWS,
    NUM_DELETED_ROWS,
    NUM_INSERTED_ROWS,
    NUM_MOVED_ROWS,
    NUM_SKIPPED_ROWS,
    NUM_FILES_READ,
    NUM_FILES_WRITTEN,
    NUM_FILES_SPLICED,
    BYTES_READ,
    BYTES_WRITTEN;

    public String column() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final EnumMap<Figure, long[]> values = new EnumMap<>(Figure.class);

  public long get(Figure figure) {
    return figure == Figure.NUM_AFFECTED_ROWS
        ? get(Figure.NUM_UPDATED_ROWS)
            + get(Figure.NUM_DELETED_ROWS)
            + get(Figure.NUM_INSERTED_ROWS)
        : cell(figure)[0];
  }

  void add(Figure figure, long amount) {
    cell(figure)[0] += amount;
  }

  /** Counts a row under another figure than it first was. */
  void recount(Figure from, Figure to) {
    add(from, -1);
    add(to, 1);
  }

  void addAll(Counts other) {
    other.values.forEach((figure, cell) -> add(figure, cell[0]));
  }

  private long[] cell(Figure figure) {
    return values.computeIfAbsent(figure, key -> new long[1]);
  }
}
