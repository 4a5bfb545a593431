package io.bucketwise.cli;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;

/** The command line. Scripts are read here, so that a bad one stops the run before it starts. */
record Arguments(
    boolean help,
    List<Script> scripts,
    Map<String, String> variables,
    Map<String, String> conf,
    String warehouse,
    @Nullable String fluss) {

  static final String USAGE =
      """
      Usage: bin/bucketwise [OPTION]...
      Runs SQL on an embedded Spark. Without -f or -e it reads standard input.

        -f FILE             run the statements in FILE
        -e SQL              run these statements
        -d NAME=VALUE       define ${NAME} (also --define, --hivevar)
        --conf KEY=VALUE    set a Spark option
        --warehouse DIR     where tables are stored (default: ./warehouse)
        --fluss local       start a Fluss cluster for lake-stream tables, with its data in the warehouse
        --fluss HOST:PORT   or use this one
        -h, --help          show this text
      """;

  static Arguments parse(List<String> words) {
    List<Script> scripts = new ArrayList<>();
    Map<String, String> variables = new LinkedHashMap<>();
    Map<String, String> conf = new LinkedHashMap<>();
    String warehouse = "warehouse";
    String fluss = null;
    boolean help = false;
    Deque<String> rest = new ArrayDeque<>(words);
    while (!rest.isEmpty()) {
      String option = rest.remove();
      if (option.startsWith("--") && option.contains("=")) {
        rest.addFirst(option.substring(option.indexOf('=') + 1));
        option = option.substring(0, option.indexOf('='));
      }
      switch (option) {
        case "-h", "--help" -> help = true;
        case "-f" -> scripts.add(Script.read(Path.of(value(option, rest))));
        case "-e" -> scripts.add(new Script("-e", value(option, rest)));
        case "-d", "--define", "--hivevar" -> put(variables, option, value(option, rest));
        case "-c", "--conf", "--hiveconf" -> put(conf, option, value(option, rest));
        case "--warehouse" -> warehouse = value(option, rest);
        case "--fluss" -> fluss = value(option, rest);
        default -> throw new UsageException("Unknown option " + option + ". See --help.");
      }
    }
    boolean isUri = warehouse.matches("[A-Za-z][A-Za-z0-9+.-]+:/.*");
    String location = isUri ? warehouse : "file:" + Path.of(warehouse).toAbsolutePath().normalize();
    if ("local".equals(fluss) && !location.startsWith("file:")) {
      throw new UsageException("--fluss local needs a warehouse on this machine.");
    }
    return new Arguments(help, scripts, variables, conf, location, fluss);
  }

  private static String value(String option, Deque<String> rest) {
    if (rest.isEmpty()) {
      throw new UsageException(option + " needs a value. See --help.");
    }
    return rest.remove();
  }

  private static void put(Map<String, String> target, String option, String pair) {
    int equals = pair.indexOf('=');
    if (equals < 1) {
      throw new UsageException(option + " needs NAME=VALUE, but got '" + pair + "'.");
    }
    target.put(pair.substring(0, equals), pair.substring(equals + 1));
  }
}
