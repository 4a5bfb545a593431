package io.bucketwise.it;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A table {@code t(id, k, p, v, tags)} as a plain list, and random statements on it. */
final class Model {
  /** The bucket key's value is derived from the number {@code k}. */
  record Item(int id, Integer k, int p, Integer v, List<Integer> tags) {
    Item with(Integer newK, int newP, Integer newV) {
      return new Item(id, newK, newP, newV, tags);
    }
  }

  /** A statement, and what it must do to each row. A null result deletes the row. */
  record Step(String sql, Map<Item, Item> changes, List<Item> inserts) {}

  private record Test(String sql, java.util.function.Predicate<Item> holds) {}

  private record Edit(String sql, UnaryOperator<Item> apply) {}

  private static final int KEYS = 12;

  final List<Item> items = new ArrayList<>();
  private final Random random;
  private final String keyTemplate;
  private final boolean nullKeys;
  private int nextId;

  /** The template makes a key of the table's type from the number in {@code #}. */
  Model(Random random, String keyTemplate, boolean nullKeys) {
    this.random = random;
    this.keyTemplate = keyTemplate;
    this.nullKeys = nullKeys;
  }

  private String key(Object number) {
    return keyTemplate.replace("#", "CAST(" + number + " AS INT)");
  }

  private Integer someKey() {
    return nullKeys && random.nextInt(8) == 0 ? null : Integer.valueOf(random.nextInt(KEYS) - 3);
  }

  private Integer someValue() {
    return random.nextInt(5) == 0 ? null : Integer.valueOf(random.nextInt(50));
  }

  private Item newItem() {
    List<Integer> tags = Stream.generate(this::someValue).limit(random.nextInt(3)).toList();
    return new Item(
        nextId++, someKey(), random.nextInt(3), someValue(), random.nextInt(6) == 0 ? null : tags);
  }

  /** A query for these rows in the table's layout. */
  String query(List<Item> rows) {
    String values =
        rows.stream()
            .map(
                row ->
                    "(%d, CAST(%s AS INT), %d, CAST(%s AS INT), CAST(%s AS ARRAY<INT>))"
                        .formatted(
                            row.id(),
                            row.k(),
                            row.p(),
                            row.v(),
                            row.tags() == null
                                ? null
                                : row.tags().toString().replace("[", "array(").replace(']', ')')))
            .collect(Collectors.joining(", "));
    return "SELECT id, %s AS k, p, v, tags FROM VALUES %s AS r(id, n, p, v, tags) %s"
        .formatted(
            key("n"),
            rows.isEmpty() ? "(0, 0, 0, 0, array(0))" : values,
            rows.isEmpty() ? "LIMIT 0" : "");
  }

  Step insert(int count) {
    List<Item> rows = Stream.generate(this::newItem).limit(count).toList();
    return new Step("INSERT INTO t " + query(rows), Map.of(), rows);
  }

  Step statement() {
    int choice = random.nextInt(10);
    if (choice >= 5) {
      return merge();
    }
    Test test = test();
    Edit edit = choice == 0 ? new Edit("", item -> null) : edit();
    Map<Item, Item> changes = new HashMap<>();
    items.stream()
        .filter(test.holds())
        .forEach(item -> changes.put(item, edit.apply().apply(item)));
    String head = choice == 0 ? "DELETE FROM t" : "UPDATE t SET " + edit.sql();
    return new Step(head + " WHERE " + test.sql(), changes, List.of());
  }

  private Test test() {
    int n = random.nextInt(KEYS) - 3;
    int bound = random.nextInt(50);
    return switch (random.nextInt(8)) {
      case 0 -> new Test("t.k = " + key(n), item -> Objects.equals(item.k(), n));
      case 1 ->
          new Test(
              "(t.k IN (%s, %s) AND t.p <> 1)".formatted(key(n), key(n + 1)),
              item -> item.k() != null && (item.k() == n || item.k() == n + 1) && item.p() != 1);
      case 2 -> new Test("t.p = " + bound % 4, item -> item.p() == bound % 4);
      case 3 -> new Test("t.v > " + bound, item -> item.v() != null && item.v() > bound);
      case 4 ->
          new Test("(t.v IS NULL OR t.k IS NULL)", item -> item.v() == null || item.k() == null);
      case 5 ->
          new Test(
              "t.id BETWEEN %d AND %d".formatted(bound, 2 * bound),
              item -> item.id() >= bound && item.id() <= 2 * bound);
      case 6 ->
          new Test(
              "t.id IN (SELECT o.id + 1 FROM t o WHERE o.v < %d)".formatted(bound / 3),
              item ->
                  items.stream()
                      .anyMatch(
                          o -> o.id() + 1 == item.id() && o.v() != null && o.v() < bound / 3));
      default -> new Test("t.id % 7 = " + bound % 7, item -> item.id() % 7 == bound % 7);
    };
  }

  private Edit edit() {
    Integer k = someKey();
    Integer v = someValue();
    return switch (random.nextInt(6)) {
      case 0 -> new Edit("k = " + key(k), item -> item.with(k, item.p(), item.v()));
      case 1 ->
          new Edit(
              "k = " + key("t.id % 9") + ", v = " + v,
              item -> item.with(item.id() % 9, item.p(), v));
      case 2 ->
          new Edit(
              "p = (t.p + t.id) % 4",
              item -> item.with(item.k(), (item.p() + item.id()) % 4, item.v()));
      case 3 ->
          new Edit(
              "tags = array(t.v, NULL)",
              item ->
                  new Item(item.id(), item.k(), item.p(), item.v(), Arrays.asList(item.v(), null)));
      case 4 -> new Edit("v = " + v, item -> item.with(item.k(), item.p(), v));
      default ->
          new Edit(
              "v = t.v + 1",
              item -> item.with(item.k(), item.p(), item.v() == null ? null : item.v() + 1));
    };
  }

  private Step merge() {
    int joinColumns = 1 + random.nextInt(3);
    int share = 2 + random.nextInt(30);
    Map<Item, Item> matches = new LinkedHashMap<>();
    for (Item item : items) {
      if (random.nextInt(share) == 0 && (joinColumns == 1 || item.k() != null)) {
        matches.put(item, item.with(item.k(), item.p(), someValue()));
      }
    }
    List<Item> fresh = Stream.generate(this::newItem).limit(random.nextInt(6)).toList();
    List<Item> source = new ArrayList<>(matches.values());
    source.addAll(fresh);
    StringBuilder sql = new StringBuilder("MERGE INTO t USING (" + query(source) + ") s ON ");
    sql.append(
        String.join(
            " AND ", List.of("t.id = s.id", "s.k = t.k", "t.p = s.p").subList(0, joinColumns)));
    Edit edit = edit();
    sql.append(" WHEN MATCHED AND s.v < 8 THEN DELETE WHEN MATCHED AND s.v < 25 THEN UPDATE SET *")
        .append(" WHEN MATCHED AND s.v IS NOT NULL THEN UPDATE SET " + edit.sql());
    Map<Item, Item> changes = new HashMap<>();
    matches.forEach(
        (item, row) -> {
          if (row.v() != null) {
            changes.put(item, row.v() < 8 ? null : row.v() < 25 ? row : edit.apply().apply(item));
          }
        });
    boolean inserts = random.nextInt(4) > 0;
    sql.append(inserts ? " WHEN NOT MATCHED AND s.id % 5 > 0 THEN INSERT *" : "");
    if (random.nextInt(4) == 0) {
      Test test = test();
      Edit orphaned = edit();
      sql.append(
          " WHEN NOT MATCHED BY SOURCE AND " + test.sql() + " THEN UPDATE SET " + orphaned.sql());
      items.stream()
          .filter(item -> !matches.containsKey(item) && test.holds().test(item))
          .forEach(item -> changes.put(item, orphaned.apply().apply(item)));
    }
    return new Step(
        sql.toString(),
        changes,
        fresh.stream().filter(row -> inserts && row.id() % 5 > 0).toList());
  }

  void apply(Step step) {
    items.replaceAll(item -> step.changes().getOrDefault(item, item));
    items.removeIf(Objects::isNull);
    items.addAll(step.inserts());
  }
}
