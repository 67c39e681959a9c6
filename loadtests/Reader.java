import java.sql.*;
import java.util.*;

/** Runs each line of its input through JDBC. Its arguments are the address, and properties as `name=value`. */
public class Reader {
    public static void main(String[] arguments) throws Exception {
        var properties = new Properties();
        Arrays.stream(arguments).skip(1).map(pair -> pair.split("=", 2)).forEach(pair -> properties.put(pair[0], pair[1]));
        try (var connection = DriverManager.getConnection(arguments[0], properties); var input = new Scanner(System.in)) {
            while (input.hasNextLine()) {
                String sql = input.nextLine();
                long started = System.nanoTime(), count = 0, checksum = 0;
                try (var statement = connection.createStatement(); var rows = statement.executeQuery(sql)) {
                    for (int width = rows.getMetaData().getColumnCount(); rows.next(); count++) {
                        int hash = 0;
                        for (int column = 1; column <= width; column++) {
                            hash = 31 * hash + Objects.hashCode(rows.getObject(column));
                        }
                        checksum += hash;
                    }
                    System.out.println("read " + count + " " + checksum + " " + (System.nanoTime() - started));
                } catch (SQLException failure) {
                    System.out.println("failed " + failure.toString().replace('\n', ' '));
                }
            }
        }
    }
}
