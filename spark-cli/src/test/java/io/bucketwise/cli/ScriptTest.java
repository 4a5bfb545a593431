package io.bucketwise.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScriptTest {
  private static List<String> statements(byte[] bytes) {
    return Script.decode("f.sql", bytes).statements().stream()
        .map(s -> s.line() + ":" + s.sql())
        .toList();
  }

  @Test
  void semicolonsInQuotesAndCommentsDoNotSplit() {
    String text =
        "-- a; b\nSELECT ';\\';', \";\", `a;` /* ; /* ; */ ; */;;\nSELECT r'\\'; /* only a comment */;\nSELECT /*+ hint */ 1";
    assertEquals(
        List.of(
            "2:SELECT ';\\';', \";\", `a;` /* ; /* ; */ ; */",
            "3:SELECT r'\\'",
            "4:SELECT /*+ hint */ 1"),
        statements(text.getBytes(UTF_8)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void filesSavedOnWindowsReadLikeCleanOnes(String charset) {
    String clean = "-- é\nSELECT 'a\nb';\nSELECT 2;\n";
    assertEquals(
        statements(clean.getBytes(UTF_8)),
        statements(("\uFEFF" + clean.replace("\n", "\r\n")).getBytes(Charset.forName(charset))));
  }

  @Test
  void textThatWouldBeMisreadIsRefused() {
    assertThrows(
        UsageException.class, () -> statements("SELECT 'é'".getBytes(StandardCharsets.ISO_8859_1)));
    String message =
        assertThrows(
                UsageException.class, () -> statements("SELECT 1;\nSELECT 'a;".getBytes(UTF_8)))
            .getMessage();
    assertTrue(message.startsWith("f.sql, line 2"), message);
  }
}
