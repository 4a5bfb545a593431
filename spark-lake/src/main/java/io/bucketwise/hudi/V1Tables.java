package io.bucketwise.hudi;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.V1Table;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Describes a table that a data source of Spark's older API reads. */
final class V1Tables {
  private V1Tables() {}

  /** Spark caches such a table's relation and so its files, which is undone here on each load. */
  static Table external(
      TableIdentifier name,
      String provider,
      String location,
      StructType columns,
      List<String> partitionKeys,
      Map<String, String> properties) {
    SparkSession.active()
        .sessionState()
        .catalog()
        .invalidateCachedTable(
            new org.apache.spark.sql.catalyst.QualifiedTableName(
                name.catalog().get(), name.database().get(), name.table()));
    // Spark wants the partition columns last.
    StructField[] ordered =
        Stream.concat(
                Stream.of(columns.fields()).filter(field -> !partitionKeys.contains(field.name())),
                partitionKeys.stream().map(key -> columns.apply(key)))
            .toArray(StructField[]::new);
    Option<java.net.URI> uri = Option.apply(new org.apache.hadoop.fs.Path(location).toUri());
    return new V1Table(
        new CatalogTable(
            name,
            CatalogTableType.EXTERNAL(),
            new CatalogStorageFormat(
                uri, Option.empty(), Option.empty(), Option.empty(), false, map(Map.of())),
            new StructType(ordered),
            Option.apply(provider),
            seq(partitionKeys),
            /* bucketSpec= */ Option.empty(),
            /* owner= */ "",
            /* createTime= */ 0,
            /* lastAccessTime= */ -1,
            /* createVersion= */ "",
            map(properties),
            /* stats= */ Option.empty(),
            /* viewText= */ Option.empty(),
            Option.apply(properties.get("fluss.comment")),
            /* collation= */ Option.empty(),
            /* unsupportedFeatures= */ seq(List.of()),
            /* tracksPartitionsInCatalog= */ false,
            /* schemaPreservesCase= */ true,
            /* ignoredProperties= */ map(Map.of()),
            /* viewOriginalText= */ Option.empty()));
  }

  private static Seq<String> seq(List<String> values) {
    return CollectionConverters.asScala(values).toSeq();
  }

  private static scala.collection.immutable.Map<String, String> map(Map<String, String> values) {
    return scala.collection.immutable.Map.from(CollectionConverters.asScala(values));
  }
}
