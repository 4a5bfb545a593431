package io.bucketwise.it;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.StreamTableScan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a streaming reader sees after a statement, as docs/streaming.md has it. */
class StreamingReadTest {
  private static final String MERGE =
      "MERGE INTO t USING (SELECT * FROM VALUES (0), (1), (2), (9) AS r(id)) s ON t.id = s.id WHEN MATCHED AND s.id = 0 THEN DELETE"
          + " WHEN MATCHED AND s.id = 1 THEN UPDATE SET v = 1 WHEN MATCHED THEN UPDATE SET id = 7"
          + " WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, 9)";
  private final Lake lake = new Lake();

  private String streamed(String statement, Map<String, String> readOptions) throws Exception {
    Map<String, String> options = new HashMap<>(readOptions);
    options.put("scan.snapshot-id", Long.toString(lake.snapshotId("t") + 1));
    lake.sql(statement);
    ReadBuilder read = lake.table("t").copyWithoutTimeTravel(options).newReadBuilder();
    StreamTableScan scan = read.newStreamScan();
    List<String> rows = new ArrayList<>();
    for (int poll = 0; poll < 4; poll++) {
      read.newRead()
          .createReader(scan.plan())
          .forEachRemaining(
              row -> rows.add(row.getInt(0) + row.getRowKind().shortString() + row.getInt(1)));
    }
    return rows.stream().sorted().collect(Collectors.joining(" "));
  }

  @ParameterizedTest
  @EnumSource(names = {"COPY_ON_WRITE", "DELETION_VECTORS"})
  void appendTablesShowOnlyStatementsThatJustInsert(Kind kind) throws Exception {
    kind.create(lake, 1, 4);
    assertEquals("", streamed(MERGE, Map.of()));
    assertEquals("OVERWRITE", lake.table("t").snapshot(2).commitKind().name());
    assertEquals(
        "20+I0",
        streamed(
            "MERGE INTO t USING (SELECT * FROM VALUES (20) AS r(id)) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, 0)",
            Map.of()));
  }

  @Test
  void readersOfOverwritesGetWholeNewFiles() throws Exception {
    Kind.COPY_ON_WRITE.create(lake, 1, 2);
    assertEquals(
        "0+I0 1+I5",
        streamed(
            "UPDATE t SET v = 5 WHERE id = 1", Map.of("streaming-read-append-overwrite", "true")));
  }

  @ParameterizedTest
  @CsvSource({
    "'''changelog-producer'' = ''none''', 0-D0 1+U1 2-D0 7+I0 9+I9",
    "'''changelog-producer'' = ''input''', 0-D0 1+U1 2-D0 7+I0 9+I9",
    "'''changelog-producer'' = ''lookup''', 0-D0 1+U1 1-U0 2-D0 7+I0 9+I9",
    "'''changelog-producer'' = ''full-compaction'', ''full-compaction.delta-commits'' = ''1''', 0-D0 1+U1 1-U0 2-D0 7+I0 9+I9"
  })
  void primaryKeyTablesShowRetractionsWithTheOldRow(String options, String expected)
      throws Exception {
    Kind.PRIMARY_KEY.create(lake, 2, 4, options);
    assertEquals(expected, streamed(MERGE, Map.of()));
  }
}
