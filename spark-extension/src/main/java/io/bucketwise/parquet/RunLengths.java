package io.bucketwise.parquet;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Parquet's hybrid of run lengths and bit packing, a whole page at a time. Parquet's own classes
 * take one value per call, which costs several times as much.
 */
final class RunLengths {
  private static final int GROUP = 8;

  /** As in parquet-java, so that a run's header is one byte. */
  private static final int MAX_GROUPS = 63;

  private RunLengths() {}

  static int bitWidth(int maxValue) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(maxValue);
  }

  /** Whether the data starts with a run of at least {@code count} times the one-byte value. */
  static boolean isRunOf(byte[] data, int offset, int value, int count) {
    ByteBuffer in = ByteBuffer.wrap(data).position(offset);
    int header = readVarInt(in);
    return (header & 1) == 0 && header >>> 1 >= count && in.get() == value;
  }

  /** The data must be followed by {@link PageCodec#SLACK} readable bytes. */
  static int[] decode(byte[] data, int offset, int width, int count) {
    int[] values = new int[count];
    ByteBuffer in = ByteBuffer.wrap(data).position(offset);
    long mask = (1L << width) - 1;
    int done = 0;
    while (done < count && width > 0) {
      int header = readVarInt(in);
      int length = Math.min(count - done, (header & 1) == 0 ? header >>> 1 : header >>> 1 << 3);
      int at = in.position();
      if ((header & 1) == 0) {
        Arrays.fill(values, done, done + length, (int) (PlainValues.readLong(data, at) & mask));
        in.position(at + (width + 7) / 8);
      } else {
        long bit = (long) at << 3;
        for (int i = done; i < done + length; i++, bit += width) {
          values[i] = (int) ((PlainValues.readLong(data, (int) (bit >>> 3)) >>> (bit & 7)) & mask);
        }
        in.position(Math.min(data.length, at + (header >>> 1) * width));
      }
      done += length;
    }
    return values;
  }

  static int maxEncodedSize(int width, int count) {
    return (count / GROUP + 2) * (width + 6) + Long.BYTES;
  }

  /** Returns the offset after the last byte written. */
  static int encode(int[] values, int count, int width, byte[] out, int offset) {
    int at = offset;
    int next = 0;
    while (next < count) {
      int end = next;
      if (startsRun(values, next, count)) {
        while (end < count && values[end] == values[next]) {
          end++;
        }
        at = encodeRun(values[next], end - next, width, out, at);
      } else {
        do {
          end += GROUP;
        } while (end < count && end - next < MAX_GROUPS * GROUP && !startsRun(values, end, count));
        out[at++] = (byte) (((end - next) / GROUP) << 1 | 1);
        int packedEnd = at + (end - next) / GROUP * width;
        if (end > count) {
          // The last group's padding must not keep bytes of an earlier page.
          Arrays.fill(out, packedEnd - width, packedEnd, (byte) 0);
        }
        pack(values, next, Math.min(end, count), width, out, at);
        at = packedEnd;
      }
      next = end;
    }
    return at;
  }

  static int encodeRun(int value, int length, int width, byte[] out, int offset) {
    int at = offset;
    int header = length << 1;
    for (; header >= 0x80; header >>>= 7) {
      out[at++] = (byte) (header | 0x80);
    }
    out[at++] = (byte) header;
    for (int bit = 0; bit < width; bit += 8) {
      out[at++] = (byte) (value >>> bit);
    }
    return at;
  }

  private static void pack(int[] values, int from, int to, int width, byte[] out, int offset) {
    int at = offset;
    long pending = 0;
    int bits = 0;
    for (int i = from; i < to; i++) {
      pending |= (long) values[i] << bits;
      bits += width;
      if (bits >= Integer.SIZE) {
        PlainValues.writeInt(out, at, (int) pending);
        at += Integer.BYTES;
        pending >>>= Integer.SIZE;
        bits -= Integer.SIZE;
      }
    }
    PlainValues.writeInt(out, at, (int) pending);
  }

  private static boolean startsRun(int[] values, int from, int count) {
    if (from + GROUP > count) {
      return false;
    }
    for (int i = from + 1; i < from + GROUP; i++) {
      if (values[i] != values[from]) {
        return false;
      }
    }
    return true;
  }

  private static int readVarInt(ByteBuffer in) {
    int value = 0;
    for (int shift = 0; ; shift += 7) {
      int next = in.get();
      value |= (next & 0x7f) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
