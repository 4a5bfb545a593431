package io.bucketwise.lakestream;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.annotation.Nullable;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;

/** The lifecycle of the lake-streams of one catalog's Paimon tables. */
public record LakeStreams(Optional<StreamStore> store) {
  private static final String FLUSS_PROPERTY = "fluss.table.";

  /** A catalog whose tables have a lake-stream switch. */
  public interface Catalog {
    /** Idempotent. With {@code tierFirst}, disabling moves what is left into the lake. */
    Switched switchStream(Identifier name, boolean enable, boolean tierFirst);

    Tiering tiering(Identifier name);
  }

  /** A table's state before and after a switch, with a remark if there is one. */
  public record Switched(boolean before, boolean after, @Nullable String note) {}

  public FlussStream stream(StreamShape shape) {
    return requireStore(shape.fullName()).stream(shape);
  }

  private StreamStore requireStore(String table) {
    return store.orElseThrow(
        () ->
            StreamError.LAKESTREAM_UNAVAILABLE.refuse(
                ("The lake-stream of %s is on, but this catalog has no stream store. Set the catalog options"
                        + " lakestream.store=fluss and fluss.bootstrap.servers, or call sys.disable_lakestream.")
                    .formatted(table)));
  }

  private FlussStream stream(Identifier name, FileStoreTable table) {
    return requireStore(table.fullName()).stream(
        StreamShape.of(name.namespace()[0], name.name(), table));
  }

  public Table withStream(Identifier name, FileStoreTable table) {
    return new LakeStreamTable(table, () -> stream(name, table));
  }

  public Table realTime(Identifier name, FileStoreTable table) {
    return new RealTimeTable(table, stream(name, table));
  }

  public Tiering tiering(Identifier name, FileStoreTable table) {
    if (!StreamOptions.isActive(table.options())) {
      throw off(table.fullName());
    }
    return new PaimonTiering(SparkSession.active(), table, stream(name, table));
  }

  public static RuntimeException off(String table) {
    return StreamError.LAKESTREAM_UNAVAILABLE.refuse(
        "The lake-stream of " + table + " is off. Call sys.enable_lakestream first.");
  }

  /** Creates or checks the Fluss table, if the catalog has a store. */
  public void attach(Identifier name, FileStoreTable table) {
    if (store.isEmpty()) {
      return;
    }
    FlussStream stream = stream(name, table);
    for (SimpleFileEntry file : table.store().newScan().readSimpleEntries()) {
      if (file.totalBuckets() != stream.shape().buckets()) {
        throw stream
            .shape()
            .cannotMirror(
                "a partition still has " + file.totalBuckets() + " buckets and needs sys.rescale");
      }
    }
    stream.attach(flussProperties(table.options()));
  }

  /** Options such as {@code fluss.table.log.ttl}. Fluss's own tiering stays off. */
  public static Map<String, String> flussProperties(Map<String, String> options) {
    return options.entrySet().stream()
        .filter(
            option ->
                option.getKey().startsWith(FLUSS_PROPERTY)
                    && !option.getKey().startsWith(FLUSS_PROPERTY + "datalake."))
        .collect(
            Collectors.toMap(
                option -> option.getKey().substring("fluss.".length()), Map.Entry::getValue));
  }

  public Switched switchStream(
      Identifier name,
      FileStoreTable table,
      boolean enable,
      boolean tierFirst,
      Consumer<List<TableChange>> commit) {
    boolean before = StreamOptions.isActive(table.options());
    boolean neverOn = !enable && !before && !StreamOptions.isSwitchedOn(table.options());
    if (!neverOn) {
      alter(
          name,
          table,
          List.of(TableChange.setProperty(StreamOptions.PROPERTY, Boolean.toString(enable))),
          tierFirst,
          commit);
    }
    if (StreamOptions.isLegacy(table.rowType().getFieldNames())) {
      return new Switched(
          before,
          before,
          "A legacy table, with the column __timestamp, keeps lakestream.enabled as it is.");
    }
    return new Switched(before, enable, note());
  }

  public @Nullable String note() {
    return store.isEmpty() ? "The catalog has no stream store, so only options changed." : null;
  }

  /** Makes an ALTER TABLE's changes in one schema commit, or in none if nothing is left of them. */
  public void alter(
      Identifier name,
      FileStoreTable table,
      List<TableChange> changes,
      boolean tierFirst,
      Consumer<List<TableChange>> commit) {
    Map<String, String> options = table.options();
    Optional<Optional<Boolean>> wanted = Optional.empty();
    List<TableChange> rest = new ArrayList<>();
    for (TableChange change : changes) {
      String key = propertyOf(change);
      if (key.equals(StreamOptions.MARK)) {
        throw StreamOptions.markSetByHand();
      } else if (StreamOptions.isSwitch(key)) {
        wanted =
            Optional.of(
                Optional.ofNullable(
                    change instanceof TableChange.SetProperty set
                        ? StreamOptions.parse(set.value())
                        : null));
      } else {
        rest.add(change);
      }
    }
    boolean legacy = StreamOptions.isLegacy(table.rowType().getFieldNames());
    boolean before = StreamOptions.isActive(options);
    boolean after = legacy ? before : wanted.map(value -> value.orElse(false)).orElse(before);
    if ((before || after) && rest.stream().anyMatch(LakeStreams::reshapes)) {
      throw LakeStreamTable.bypass("A change of columns, keys or buckets", table.fullName());
    }
    if (wanted.isPresent()) {
      changeTo(options, StreamOptions.SWITCH, wanted.get().map(Object::toString), rest);
    }
    if (wanted.isPresent() && !legacy) {
      changeTo(options, StreamOptions.MARK, Optional.of("true").filter(mark -> after), rest);
      if (after) {
        StreamOptions.requireFreeNames(table.rowType().getFieldNames());
        attach(name, table);
      }
    }
    if (before
        && !after
        && tierFirst
        && store.isPresent()
        && stream(name, table).tieredByFluss().isEmpty()) {
      tiering(name, table).tier(false);
    }
    if (!rest.isEmpty()) {
      commit.accept(rest);
    }
  }

  private static void changeTo(
      Map<String, String> options, String key, Optional<String> value, List<TableChange> changes) {
    if (!value.equals(Optional.ofNullable(options.get(key)))) {
      changes.add(
          value
              .map(text -> TableChange.setProperty(key, text))
              .orElseGet(() -> TableChange.removeProperty(key)));
    }
  }

  private static boolean reshapes(TableChange change) {
    return StreamShape.MIRRORED_OPTIONS.contains(propertyOf(change))
        || (change instanceof TableChange.ColumnChange
            && !(change instanceof TableChange.UpdateColumnComment));
  }

  /** Empty for a change of anything else. */
  public static String propertyOf(TableChange change) {
    if (change instanceof TableChange.SetProperty set) {
      return set.property();
    }
    return change instanceof TableChange.RemoveProperty remove ? remove.property() : "";
  }
}
