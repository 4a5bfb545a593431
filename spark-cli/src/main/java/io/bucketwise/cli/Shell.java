package io.bucketwise.cli;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs statements and reports on them. Results go to one stream, and all else to the other. */
record Shell(SparkSession spark, PrintStream out, PrintStream err) {
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(?:hivevar:)?([^\\s:{}]+)}");

  /** Stops at the first failure, and returns whether there was none. */
  boolean run(Script script) {
    for (Script.Statement statement : script.statements()) {
      if (!run(statement.sql(), script.name() + ", line " + statement.line() + ": ")) {
        return false;
      }
    }
    return true;
  }

  /** Reads statements until the input ends or says {@code quit}. A failure doesn't end it. */
  void prompt(BufferedReader in) throws IOException {
    String pending = "";
    while (true) {
      err.print(pending.isEmpty() ? "bucketwise> " : "         -> ");
      String line = in.readLine();
      if (line == null || (pending.isEmpty() && line.matches("(?i)\\s*(quit|exit)\\s*;?\\s*"))) {
        return;
      }
      Script.Parts parts = new Script("prompt", pending + line + "\n").split();
      boolean fine = parts.complete().stream().allMatch(statement -> run(statement.sql(), ""));
      pending = parts.rest() == null || !fine ? "" : parts.rest().sql();
    }
  }

  private boolean run(String sql, String place) {
    Progress progress = new Progress(spark, err);
    try (progress) {
      requireVariables(sql);
      Dataset<Row> result = spark.sql(sql);
      long rows = new ResultPrinter(out, progress::close).print(result);
      out.flush();
      String count = result.columns().length == 0 ? "OK" : rows + (rows == 1 ? " row" : " rows");
      progress.close();
      err.println(String.format(Locale.ROOT, "%s (%.2f s)", count, progress.seconds()));
      return true;
    } catch (Exception e) {
      out.flush();
      err.println("Error: " + place + describe(e));
      return false;
    }
  }

  /** Spark would put an empty string in its place, which could widen a DELETE. */
  private void requireVariables(String sql) {
    Matcher variable = VARIABLE.matcher(sql.replaceAll("(?m)^\\s*--.*", ""));
    while (spark.sessionState().conf().variableSubstituteEnabled() && variable.find()) {
      if (spark.conf().getOption(variable.group(1)).isEmpty()) {
        throw new UsageException(
            "%s is not defined. Pass -d %s=VALUE.".formatted(variable.group(), variable.group(1)));
      }
    }
  }

  /** The first cause with an error class, or else the last. */
  static String describe(Throwable error) {
    if (error instanceof AnalysisException analysis) {
      return error instanceof org.apache.spark.sql.catalyst.parser.ParseException
          ? String.valueOf(analysis.getMessage()).strip()
          : analysis.getSimpleMessage();
    }
    boolean classified = error instanceof SparkThrowable known && known.getCondition() != null;
    Throwable cause = error.getCause();
    return classified || cause == null
        ? Objects.requireNonNullElse(error.getMessage(), error.toString())
        : describe(cause);
  }
}
