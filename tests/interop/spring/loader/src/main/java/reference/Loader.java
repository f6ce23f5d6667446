package reference;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.context.properties.bind.Binder;

/** Prints the values that Spring Boot resolves for server.port and eurekapeer.revision. */
public class Loader {
  public static void main(String[] args) {
    var binder = Binder.get(SpringApplication.run(Loader.class, args).getEnvironment());
    binder.bind("server.port", Integer.class).ifBound(value -> System.out.println("server.port=" + value));
    binder.bind("eurekapeer.revision", String.class)
        .ifBound(value -> System.out.println("eurekapeer.revision=" + value));
  }
}
