package io.bucketwise;

import org.apache.paimon.spark.SparkCatalog;

/** Paimon's Spark catalog, with the same options. */
public class BucketwiseCatalog extends SparkCatalog {}
