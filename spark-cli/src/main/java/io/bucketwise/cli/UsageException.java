package io.bucketwise.cli;

/** A mistake in the command line or in a script, found before Spark sees it. */
final class UsageException extends RuntimeException {
  UsageException(String message) {
    super(message);
  }
}
