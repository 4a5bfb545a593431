package io.bucketwise.bench;

import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Draws each job's times as a group of bars, scaled to the job's slowest engine. */
final class Chart {
  private static final List<String> COLOURS = List.of("#0072b2", "#999999", "#e69f00", "#56b4e9");
  private static final int LABEL_WIDTH = 330;
  private static final int BAR_WIDTH = 380;
  private static final int BAR_HEIGHT = 13;

  private Chart() {}

  static String svg(Map<String, Map<String, Measurement>> cells) {
    StringBuilder shapes =
        new StringBuilder(text(10, 18, "Median seconds for each statement. Shorter is better."));
    int top = 34;
    for (Map.Entry<String, Map<String, Measurement>> cell : cells.entrySet()) {
      shapes.append(text(10, top + BAR_HEIGHT - 3, cell.getKey().replace(" | ", ", ")));
      double slowest =
          cell.getValue().values().stream().mapToDouble(Measurement::median).max().orElse(1);
      Iterator<String> colours = COLOURS.iterator();
      for (Contender engine : Contender.values()) {
        String colour = colours.next();
        Measurement result = cell.getValue().get(engine.label());
        if (result != null) {
          int width = (int) Math.ceil(BAR_WIDTH * result.median() / slowest);
          String label = String.format(Locale.ROOT, "%.2f %s", result.median(), engine.label());
          shapes.append(
              "<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>%n"
                  .formatted(LABEL_WIDTH, top, width, BAR_HEIGHT - 2, colour));
          shapes.append(text(LABEL_WIDTH + width + 5, top + BAR_HEIGHT - 3, label));
          top += BAR_HEIGHT;
        }
      }
      top += BAR_HEIGHT;
    }
    return ("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='12'"
            + " font-family='sans-serif'>%n<rect width='100%%' height='100%%' fill='white'/>%n%s</svg>%n")
        .formatted(LABEL_WIDTH + BAR_WIDTH + 110, top, shapes);
  }

  private static String text(int x, int y, String text) {
    return "<text x='%d' y='%d'>%s</text>%n".formatted(x, y, text);
  }
}
