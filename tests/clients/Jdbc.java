import java.math.BigDecimal;
import java.sql.*;
import java.util.ArrayList;

/** Uses the JDBC driver as tools do, and prints `label=value|value` for each row that it sees. */
public class Jdbc {
    public static void main(String[] arguments) throws Exception {
        String schema = arguments[1];
        String url = arguments[0] + "/iceberg/" + schema + "?user=tester";
        try (var connection = DriverManager.getConnection(url)) {
            metadata(connection.getMetaData(), schema);
            prepared("prepared", connection);
            transaction(connection);
        }
        try (var connection = DriverManager.getConnection(url + "&explicitPrepare=false")) {
            prepared("immediate", connection);
            batch(connection);
        }
        for (String encoding : new String[] {"json+zstd", "json+lz4", "json"}) {
            var properties = new java.util.Properties();
            properties.setProperty("encoding", encoding);
            try (var connection = DriverManager.getConnection(url, properties)) {
                segments(encoding, connection);
            }
        }
    }

    static void metadata(DatabaseMetaData metadata, String schema) throws SQLException {
        print("product", metadata.getDatabaseProductName(), metadata.getDatabaseMajorVersion(), metadata.getUserName());
        rows("catalogs", metadata.getCatalogs(), "TABLE_CAT");
        rows("schemas", metadata.getSchemas("iceberg", schema.replace("_", "\\_")), "TABLE_SCHEM");
        rows("tables", metadata.getTables(null, schema, "pe%", new String[] {"TABLE"}), "TABLE_NAME", "TABLE_TYPE");
        rows("table types", metadata.getTableTypes(), "TABLE_TYPE");
        rows("columns", metadata.getColumns("iceberg", schema, "pets", "%"),
                "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "REMARKS");
        rows("types", metadata.getTypeInfo(), "TYPE_NAME", "DATA_TYPE");
        print("unused", metadata.getPrimaryKeys("iceberg", schema, "pets").next(),
                metadata.getImportedKeys("iceberg", schema, "pets").next(),
                metadata.getProcedures(null, null, null).next(), metadata.getUDTs(null, null, null, null).next());
    }

    static void prepared(String label, Connection connection) throws SQLException {
        String sql = "SELECT name, weight, seen FROM pets WHERE weight > ? AND born < ? AND name <> ?";
        try (var statement = connection.prepareStatement(sql)) {
            var columns = statement.getMetaData();
            print(label + " shape", statement.getParameterMetaData().getParameterCount(), columns.getColumnName(2),
                    columns.getColumnTypeName(2), columns.getTableName(2));
            statement.setBigDecimal(1, new BigDecimal("10.5"));
            statement.setDate(2, Date.valueOf("2020-01-01"));
            statement.setString(3, "it's ?");
            rows(label, statement.executeQuery(), "name", "weight", "seen");
        }
    }

    static void transaction(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        rows("transaction", connection.createStatement().executeQuery("SELECT count(*) n FROM pets"), "n");
        connection.commit();
        try {
            connection.createStatement().executeQuery("SELECT * FROM plants");
        } catch (SQLException failure) {
            print("failure", failure.getErrorCode());
        }
        connection.rollback();
        rows("transaction", connection.createStatement().executeQuery("SELECT min(id) n FROM pets"), "n");
        connection.commit();
    }

    static void batch(Connection connection) throws SQLException {
        connection.createStatement().executeUpdate("CREATE TABLE meals (pet bigint)");
        try (var insert = connection.prepareStatement("INSERT INTO meals VALUES (?)")) {
            insert.setLong(1, 7);
            insert.addBatch();
            insert.setNull(1, Types.BIGINT);
            insert.addBatch();
            int[] counts = insert.executeBatch();
            print("batch", counts[0], counts[1]);
        }
        rows("meals", connection.createStatement().executeQuery("SELECT pet FROM meals ORDER BY 1"), "pet");
    }

    static void segments(String label, Connection connection) throws SQLException {
        var rows = connection.createStatement().executeQuery("SELECT orderkey, comment FROM tpch.tiny.lineitem");
        long count = 0, keys = 0, characters = 0;
        for (; rows.next(); count++) {
            keys += rows.getLong(1);
            characters += rows.getString(2).length();
        }
        print(label, count, keys, characters);
    }

    static void rows(String label, ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            var values = new ArrayList<Object>();
            for (String column : columns) {
                values.add(rows.getObject(column));
            }
            print(label, values.toArray());
        }
    }

    static void print(String label, Object... values) {
        System.out.println(label + "=" + String.join("|", java.util.Arrays.stream(values).map(String::valueOf).toList()));
    }
}
