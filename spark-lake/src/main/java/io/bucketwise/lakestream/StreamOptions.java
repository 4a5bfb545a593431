package io.bucketwise.lakestream;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The table options of the lake-stream switch. */
public final class StreamOptions {
  /** What users set. */
  public static final String PROPERTY = "table.datalake.enabled";

  /** Where the switch is stored, as Fluss stores it. */
  public static final String SWITCH = "fluss." + PROPERTY;

  /** Paimon's own mark, which is true or absent. */
  public static final String MARK = "lakestream.enabled";

  public static final List<String> SYSTEM_COLUMNS = List.of("__bucket", "__offset", "__timestamp");

  private StreamOptions() {}

  public static boolean isActive(Map<String, String> options) {
    return Boolean.parseBoolean(options.get(MARK));
  }

  public static boolean isSwitchedOn(Map<String, String> options) {
    return Boolean.parseBoolean(options.get(SWITCH));
  }

  /** Fluss tells such a table by its last system column. */
  static boolean isLegacy(List<String> columns) {
    return columns.contains("__timestamp");
  }

  public static boolean isSwitch(String key) {
    return key.equals(PROPERTY) || key.equals(SWITCH);
  }

  public static boolean parse(String value) {
    if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
      throw StreamError.INVALID_LAKESTREAM_OPTION.refuse(
          "%s is '%s'. Set it to 'true' or 'false'.".formatted(PROPERTY, value));
    }
    return Boolean.parseBoolean(value);
  }

  /** The options to store for a new table. Applying it twice changes nothing more. */
  public static Map<String, String> forNewTable(
      Map<String, String> properties, List<String> columns) {
    Map<String, String> options = new HashMap<>(properties);
    String given = Optional.ofNullable(options.remove(PROPERTY)).orElse(options.get(SWITCH));
    boolean enabled = given != null && parse(given);
    if (options.containsKey(MARK) && !(enabled && isActive(options))) {
      throw markSetByHand();
    }
    if (given != null) {
      options.put(SWITCH, Boolean.toString(enabled));
    }
    if (enabled) {
      requireFreeNames(columns);
      options.put(MARK, "true");
    }
    return options;
  }

  public static void requireFreeNames(List<String> columns) {
    for (String column : columns) {
      if (SYSTEM_COLUMNS.contains(column.toLowerCase(Locale.ROOT))) {
        throw StreamError.LAKESTREAM_INCOMPATIBLE.refuse(
            "The column name `" + column + "` is reserved in a lake-stream table. Rename it.");
      }
    }
  }

  static RuntimeException markSetByHand() {
    return StreamError.INVALID_LAKESTREAM_OPTION.refuse(
        "%s cannot be set by hand. Set the property %s, or call sys.enable_lakestream or sys.disable_lakestream."
            .formatted(MARK, PROPERTY));
  }
}
