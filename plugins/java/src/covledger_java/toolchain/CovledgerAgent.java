import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Starts JaCoCo's agent with a file for this process alone. Its argument is a folder that holds `includes`. */
public final class CovledgerAgent {
    private static final String BUILD_TOOLS = "(?s).*(classworlds|MavenWrapperMain|maven-wrapper|org\\.gradle\\.launcher).*";

    public static void premain(String folder, Instrumentation instrumentation) throws Exception {
        boolean isBuild = System.getProperty("sun.java.command", "").matches(BUILD_TOOLS);
        Path file = Files.createTempFile(Paths.get(folder), isBuild ? "build-" : "process-", ".exec");
        String includes = new String(Files.readAllBytes(Paths.get(folder, "includes")), StandardCharsets.UTF_8);
        String premain;
        try (BufferedReader reader =
                new BufferedReader(new InputStreamReader(CovledgerAgent.class.getResourceAsStream("covledger-premain")))) {
            premain = reader.readLine();
        }
        Class.forName(premain)
                .getMethod("premain", String.class, Instrumentation.class)
                .invoke(null, "destfile=" + file + ",includes=" + includes, instrumentation);
    }
}
