package io.bucketwise.catalyst;

import org.apache.paimon.spark.procedure.Procedure;

/** A procedure of ours. Its arguments are bound by us, so that mistakes get an error class. */
public interface CheckedProcedure extends Procedure {}
