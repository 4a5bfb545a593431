package io.bucketwise.it;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/** A second driver on the suite's warehouse. */
public final class OtherProcess {
  static final int KILLED = 137;

  private OtherProcess() {}

  static Process start(String role, List<String> arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of(OtherProcess.class.getName(), Lake.WAREHOUSE.toString(), role));
    command.addAll(arguments);
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD);
    builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    return builder.start();
  }

  public static void main(String[] words) throws IOException {
    SparkSession spark = Lake.builder(Path.of(words[0])).getOrCreate();
    List<String> arguments = List.of(words).subList(2, words.length);
    if (words[1].equals("increment")) {
      spark.sql("UPDATE " + arguments.get(0) + " SET v = 0 WHERE id % 1000 = 999");
      System.out.println("ready");
      System.in.readAllBytes();
      for (String table : arguments) {
        IntStream.range(0, 10)
            .forEach(i -> spark.sql("UPDATE " + table + " SET v = v + 1 WHERE id = 7"));
      }
    } else {
      dieAt(arguments.get(0));
      arguments.stream().skip(1).forEach(spark::sql);
    }
    System.exit(0);
  }

  /** The point is an operation of {@link HookedFileIO} and the start of a file's name. */
  private static void dieAt(String point) {
    HookedFileIO.hook(
        (operation, path) -> {
          if ((operation + " " + path.getName()).startsWith(point)) {
            Runtime.getRuntime().halt(KILLED);
          }
        });
  }
}
