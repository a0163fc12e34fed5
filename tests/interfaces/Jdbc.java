import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Drives a server with Postgres's JDBC driver, and prints what it is told. */
public class Jdbc {
    static void print(ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            var cells = new ArrayList<String>();
            for (var column : columns) cells.add(rows.getString(column));
            System.out.println(String.join(" ", cells));
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (var con = DriverManager.getConnection(arguments[0], "anyone", arguments[1])) {
            var meta = con.getMetaData();
            print(meta.getSchemas(null, "other"), "TABLE_SCHEM");
            print(meta.getTables(null, con.getSchema(), "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE");
            print(meta.getColumns(null, "main", "river", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE", "REMARKS");
            print(meta.getPrimaryKeys(null, "main", "river"), "COLUMN_NAME", "KEY_SEQ");
            print(meta.getImportedKeys(null, "main", "gauge"), "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME");
            print(meta.getIndexInfo(null, "main", "gauge", false, false), "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC");
            System.out.println(meta.getTypeInfo().next() + " " + con.getTransactionIsolation());

            con.setAutoCommit(false);
            var insert = con.prepareStatement("INSERT INTO river VALUES (?, ?, ?)");
            for (int id = 0; id < 10; id++) {
                insert.setInt(1, id);
                insert.setString(2, "river " + id);
                insert.setBigDecimal(3, new BigDecimal(id + ".5"));
                insert.addBatch();
            }
            System.out.println(Arrays.stream(insert.executeBatch()).sum());
            con.commit();

            // From its fifth run on, the driver names the statement and takes rows in binary.
            var query = con.prepareStatement("SELECT id, km, DATE '2020-01-01' + id AS day FROM river WHERE day < ? AND day::TIMESTAMP >= ? ORDER BY id");
            query.setFetchSize(2);
            var answers = new TreeSet<String>();
            for (int run = 0; run < 7; run++) {
                query.setDate(1, java.sql.Date.valueOf("2020-01-05"));
                query.setTimestamp(2, Timestamp.valueOf("2020-01-02 00:00:00"));
                var answer = "";
                for (var rows = query.executeQuery(); rows.next(); ) {
                    answer += rows.getInt(1) + ":" + rows.getBigDecimal(2) + ":" + rows.getDate(3) + " ";
                }
                answers.add(answer.strip());
            }
            System.out.println(answers);
        }
    }
}
