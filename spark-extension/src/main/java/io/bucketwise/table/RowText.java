package io.bucketwise.table;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import javax.annotation.Nullable;
import org.apache.paimon.casting.CastExecutor;
import org.apache.paimon.casting.CastExecutors;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/** Shows rows and keys in messages. */
public final class RowText {
  private RowText() {}

  /** For example {@code (id=1, name=alice)}. The row is in the layout of {@code type}. */
  public static String of(InternalRow row, RowType type, List<String> columns) {
    StringJoiner text = new StringJoiner(", ", "(", ")");
    for (String column : columns) {
      int field = type.getFieldIndex(column);
      DataType fieldType = type.getTypeAt(field);
      text.add(column + "=" + value(InternalRowUtils.get(row, field, fieldType), fieldType));
    }
    return text.toString();
  }

  public static String value(@Nullable Object value, DataType type) {
    if (value == null) {
      return "NULL";
    }
    if (value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    CastExecutor<Object, BinaryString> cast = toText(type);
    return (cast == null ? value : cast.cast(value)).toString();
  }

  @SuppressWarnings("unchecked")
  private static @Nullable CastExecutor<Object, BinaryString> toText(DataType type) {
    return (CastExecutor<Object, BinaryString>) CastExecutors.resolve(type, DataTypes.STRING());
  }
}
