package io.bucketwise.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Hudi, Fluss and Kryo are needed only by what uses them. */
@Tag("service")
class OptionalJarsTest {
  private static final String HUDI_TABLE =
      "CREATE TABLE h (id INT) TBLPROPERTIES ('table.datalake.format' = 'hudi', 'primary-key' = 'id', 'table.datalake.enabled' = 'true')";
  private final Lake lake = new Lake();

  private List<String> useCatalog() {
    Map<String, String> options = new HashMap<>(Fluss.cluster().catalogOptions());
    options.put("hudi.catalog.path", "file:" + Lake.temporaryDirectory());
    return Fluss.useCatalog(lake.db, options);
  }

  @Test
  void paimonStatementsRunWithoutHudiAndFlussAndTheRestNamesItsJar() throws Exception {
    Kind.PRIMARY_KEY.create(lake, 2, 2);
    List<String> script = new ArrayList<>(useCatalog());
    script.addAll(
        List.of(
            "UPDATE t SET id = id + 1",
            "SHOW TABLES",
            HUDI_TABLE,
            "CALL sys.enable_lakestream('t')"));
    Process process = OtherProcess.start("errors", script, "hudi", "fluss-client");
    String errors = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(2, errors.lines().count(), errors);
    Lake.assertContains(errors, "hudi-spark4.0-bundle_2.13:1.2.1", "fluss-client:1.0.0");
    assertEquals(List.of("1 0", "2 0"), lake.stockRows("t"));
  }

  @Test
  void tieringIntoHudiAsksForKryo() {
    useCatalog().forEach(lake::sql);
    lake.sql(HUDI_TABLE);
    lake.sql("INSERT INTO h VALUES (1)");
    Lake.assertContains(
        lake.failure("BUCKETWISE_HUDI_UNAVAILABLE", "CALL sys.tier_lakestream('h')"),
        "KryoSerializer");
  }
}
