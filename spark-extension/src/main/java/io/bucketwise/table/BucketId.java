package io.bucketwise.table;

import java.io.Serializable;
import org.apache.paimon.data.BinaryRow;

/** One bucket of one partition, with the bucket count that its rows were hashed by. */
public record BucketId(BinaryRow partition, int bucket, int totalBuckets) implements Serializable {}
