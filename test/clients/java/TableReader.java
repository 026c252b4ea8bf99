import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.Scanner;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;

/** Reads each table named on standard input, with credentials from the SDK's default chain. */
public final class TableReader {
  private TableReader() {}

  public static void main(String[] arguments) {
    Objects.requireNonNull(System.getenv("AWS_ENDPOINT_URL"), "this would call AWS");
    try (DynamoDbClient client = DynamoDbClient.create();
         Scanner lines = new Scanner(System.in, StandardCharsets.UTF_8)) {
      while (lines.hasNextLine()) {
        String table = lines.nextLine();
        System.out.println(client.scan(request -> request.tableName(table)).count());
      }
    }
  }
}
