package io.bucketwise.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.annotation.Nullable;

/** SQL text, and the name that errors give for it. */
record Script(String name, String text) {
  /** A statement without its semicolon, and the line on which it starts. */
  record Statement(int line, String sql) {}

  /** What is left after the last semicolon may be empty, unfinished, or a last statement. */
  record Parts(List<Statement> complete, @Nullable Statement rest, boolean restIsOpen) {}

  static Script read(Path file) {
    try {
      return decode(file.toString(), Files.readAllBytes(file));
    } catch (IOException e) {
      throw new UsageException(
          "Cannot read " + file + (Files.exists(file) ? ": " + e.getMessage() : ": no such file."));
    }
  }

  /** Takes UTF-8, or UTF-16 with a byte order mark, and any system's line ends. */
  static Script decode(String name, byte[] bytes) {
    int mark = bytes.length < 2 ? 0 : ByteBuffer.wrap(bytes).getChar();
    Charset charset = mark == 0xfeff || mark == 0xfffe ? StandardCharsets.UTF_16 : UTF_8;
    String text;
    try {
      text = charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw notText(name);
    }
    if (text.indexOf(0) >= 0) {
      throw notText(name);
    }
    return new Script(
        name, text.replaceAll("\r\n?", "\n").replaceAll("\\A\uFEFF+|\\x1a\\s*\\z", ""));
  }

  private static UsageException notText(String name) {
    return new UsageException(name + " is not UTF-8 text, so nothing was run. Save it as UTF-8.");
  }

  List<Statement> statements() {
    Parts parts = split();
    List<Statement> all = new ArrayList<>(parts.complete());
    if (parts.rest() != null && parts.restIsOpen()) {
      throw new UsageException(
          "%s, line %d: a quote or comment in this statement is never closed. Nothing was run."
              .formatted(name, parts.rest().line()));
    } else if (parts.rest() != null) {
      all.add(parts.rest());
    }
    return all;
  }

  /** Splits at the semicolons outside quotes and comments. */
  Parts split() {
    List<Statement> complete = new ArrayList<>();
    int start = -1;
    int line = 1;
    int startLine = 1;
    int at = 0;
    while (at < text.length()) {
      int end = tokenEnd(at);
      boolean comment = text.startsWith("--", at) || text.startsWith("/*", at);
      if (text.charAt(at) == ';') {
        if (start >= 0) {
          complete.add(new Statement(startLine, text.substring(start, at).strip()));
        }
        start = -1;
      } else if (start < 0 && (end < 0 || (!comment && !isBlank(text.charAt(at))))) {
        start = at;
        startLine = line;
      }
      if (end < 0) {
        return new Parts(complete, new Statement(startLine, text.substring(start)), true);
      }
      for (; at < end; at++) {
        line += text.charAt(at) == '\n' ? 1 : 0;
      }
    }
    return new Parts(
        complete, start < 0 ? null : new Statement(startLine, text.substring(start)), false);
  }

  private static boolean isBlank(char letter) {
    return Character.isWhitespace(letter) || Character.isSpaceChar(letter) || letter == '\uFEFF';
  }

  /** Where the comment, quoted text or single character ends, or -1 if it never does. */
  private int tokenEnd(int start) {
    char first = text.charAt(start);
    if (text.startsWith("--", start)) {
      int end = text.indexOf('\n', start);
      return end < 0 ? text.length() : end;
    } else if (text.startsWith("/*", start)) {
      return commentEnd(start);
    } else if (first != '\'' && first != '"' && first != '`') {
      return start + 1;
    }
    boolean raw =
        first == '`' || text.substring(Math.max(0, start - 2), start).matches("(?s)\\W?[rR]");
    for (int at = start + 1; at < text.length(); at += !raw && text.charAt(at) == '\\' ? 2 : 1) {
      if (text.charAt(at) == first) {
        return at + 1;
      }
    }
    return -1;
  }

  /** Spark's comments nest. */
  private int commentEnd(int start) {
    int depth = 0;
    int at = start;
    while (at < text.length()) {
      int change = text.startsWith("/*", at) ? 1 : text.startsWith("*/", at) ? -1 : 0;
      depth += change;
      at += change == 0 ? 1 : 2;
      if (depth == 0) {
        return at;
      }
    }
    return -1;
  }
}
