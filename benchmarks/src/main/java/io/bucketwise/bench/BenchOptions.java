package io.bucketwise.bench;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The command line, which each engine's JVM gets too. */
record BenchOptions(Map<String, String> values) {
  static final String USAGE =
      """
      Usage: bin/bench [OPTION]...

        --suites LIST    of orders, every-row, lineitem, partitions, one-bucket, flights,
                         large-source, repair, lookup, lakestream (default: orders)
        --engines LIST   of bucketwise, paimon, delta, iceberg (default: all)
        --kinds LIST     of copy-on-write, deletion-vectors, primary-key (default: all)
        --jobs LIST      job names (default: all)
        --rows N         the table's size (default: 4000000)
        --runs N         timed runs of each job (default: 3)
        --warmups N      untimed runs before them (default: 3)
        --warmup-rows N  the table's size in those (default: --rows)
        --scans N        pairs of full scans after each job, of our table and Paimon's (default: 3)
        --heap SIZE      of each engine's JVM (default: 8g)
        --data DIR       where the flights are (default: ../shared/data)
        --work DIR       keep generated tables here for later runs (default: a temporary one)
        --chart FILE     also draw the times as SVG
      """;

  static BenchOptions parse(List<String> words) {
    Map<String, String> values = new HashMap<>();
    for (int i = 0; i < words.size(); i += 2) {
      if (!USAGE.contains("  " + words.get(i) + " ") || i + 1 == words.size()) {
        throw new IllegalArgumentException("Unknown or incomplete option " + words.get(i));
      }
      values.put(words.get(i), words.get(i + 1));
    }
    return new BenchOptions(values);
  }

  String text(String option, String otherwise) {
    return values.getOrDefault(option, otherwise);
  }

  List<String> list(String option, String otherwise) {
    return List.of(text(option, otherwise).split(",", -1));
  }

  boolean includes(String option, String name) {
    return list(option, name).contains(name);
  }

  List<Contender> engines() {
    return list("--engines", "paimon,bucketwise,delta,iceberg").stream()
        .map(name -> Contender.valueOf(name.toUpperCase(Locale.ROOT)))
        .toList();
  }

  long rows() {
    return Long.parseLong(text("--rows", "4000000"));
  }

  long warmupRows() {
    return Long.parseLong(text("--warmup-rows", Long.toString(rows())));
  }

  int runs() {
    return Math.max(1, Integer.parseInt(text("--runs", "3")));
  }

  int warmups() {
    return Integer.parseInt(text("--warmups", "3"));
  }

  int scans() {
    return Integer.parseInt(text("--scans", "3"));
  }

  /** With one engine there is nothing to compare. */
  boolean comparesRows() {
    return engines().size() > 1;
  }

  Path work() {
    return Path.of(text("--work", "")).toAbsolutePath();
  }

  static Path root() {
    return Path.of(System.getProperty("bucketwise.root"));
  }

  /** Empty for a suite that has its own procedure. */
  Optional<Workload> workload(String suite) {
    Path data = Path.of(text("--data", root().resolveSibling("shared/data").toString()));
    return switch (suite) {
      case "orders" -> Optional.of(Orders.workload());
      case "every-row" -> Optional.of(Orders.everyRow());
      case "large-source" -> Optional.of(Orders.largeSource());
      case "one-bucket" -> Optional.of(Orders.oneBucket());
      case "partitions" -> Optional.of(Orders.partitioned());
      case "lineitem" -> Optional.of(LineItems.workload());
      case "flights" -> Optional.of(Flights.workload(data));
      case "repair", "lookup", "lakestream" -> Optional.empty();
      default -> throw new IllegalArgumentException("Unknown suite " + suite);
    };
  }
}
