package io.bucketwise.parquet;

/** An array that serves one page after another, and so stays in the processor's cache. */
final class ReusedBytes {
  private byte[] bytes = new byte[0];

  /** The result holds whatever its last user left. */
  byte[] atLeast(int size) {
    if (bytes.length < size) {
      bytes = new byte[size];
    }
    return bytes;
  }
}
