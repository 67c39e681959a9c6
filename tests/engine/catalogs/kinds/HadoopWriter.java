import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopCatalog;

/** Prints a table's number of rows, and commits a comment. */
public class HadoopWriter {
    public static void main(String[] arguments) {
        var table = new HadoopCatalog(new Configuration(), arguments[0]).loadTable(TableIdentifier.parse(arguments[1]));
        long rows = 0;
        for (var task : table.newScan().planFiles()) {
            rows += task.file().recordCount();
        }
        System.out.println(rows);
        table.updateProperties().set("comment", "from Java").commit();
    }
}
