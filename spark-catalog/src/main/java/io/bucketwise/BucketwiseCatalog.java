package io.bucketwise;

/** Paimon's Spark catalog, with the same options, and with our procedures and lake-streams. */
public class BucketwiseCatalog extends LakeStreamCatalog {}
