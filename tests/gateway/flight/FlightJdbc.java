import java.io.*;
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Answers each line of `URL<tab>SQL` with one line: the rows, or `!` and the error. */
public class FlightJdbc {
    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] parts = line.split("\t");
            try (Connection connection = DriverManager.getConnection(parts[0])) {
                System.out.println(answer(connection, parts[1]));
            } catch (SQLException | RuntimeException error) {
                String text = "!";
                for (Throwable cause = error; cause != null; cause = cause.getCause()) text += cause + " ";
                System.out.println(text.replace('\n', ' '));
            }
        }
    }

    static String answer(Connection connection, String sql) throws SQLException {
        DatabaseMetaData facts = connection.getMetaData();
        switch (sql) {
            case "product":
                return facts.getDatabaseProductName() + "|" + facts.getIdentifierQuoteString() + "|"
                    + facts.supportsTransactions() + "|" + facts.supportsFullOuterJoins() + "|" + facts.getMaxRowSize();
            case "tables":
                return text(facts.getTables("iceberg", "default", "pet%", null), 1, 2, 3, 4);
            case "columns":
                return text(facts.getColumns("iceberg", "default", "pets", "%"), 4, 5, 11);
            case "keys":
                return text(facts.getPrimaryKeys("iceberg", "default", "pets"));
            case "batch":
                PreparedStatement insert = connection.prepareStatement("INSERT INTO pets VALUES (?, ?, ?, ?)");
                for (long id : new long[] {1, 2}) {
                    insert.setLong(1, id);
                    insert.setString(2, "O'Malley");
                    insert.setBigDecimal(3, new BigDecimal("4.25"));
                    insert.setTimestamp(4, Timestamp.valueOf("2024-05-06 07:08:09.123"));
                    insert.addBatch();
                }
                try (insert) {
                    return Arrays.toString(insert.executeBatch());
                }
            case "prepared":
                PreparedStatement select = connection.prepareStatement("SELECT * FROM pets WHERE id = ? AND name = ?");
                select.setLong(1, 2);
                select.setString(2, "O'Malley");
                try (select) {
                    return text(select.executeQuery());
                }
        }
        String answer = "";
        for (String each : sql.split(";")) {
            try (Statement statement = connection.createStatement()) {
                answer = statement.execute(each) ? text(statement.getResultSet()) : "" + statement.getUpdateCount();
            }
        }
        return answer;
    }

    static String text(ResultSet results, int... chosen) throws SQLException {
        int count = chosen.length > 0 ? chosen.length : results.getMetaData().getColumnCount();
        StringJoiner rows = new StringJoiner(";");
        while (results.next()) {
            StringJoiner row = new StringJoiner("|");
            for (int at = 0; at < count; at++) {
                int column = chosen.length > 0 ? chosen[at] : at + 1;
                // The driver's getObject lacks this type.
                boolean isZoned = results.getMetaData().getColumnType(column) == Types.TIMESTAMP_WITH_TIMEZONE;
                row.add("" + (isZoned ? results.getTimestamp(column).toInstant() : results.getObject(column)));
            }
            rows.add(row.toString());
        }
        results.close();
        return rows.toString();
    }
}
