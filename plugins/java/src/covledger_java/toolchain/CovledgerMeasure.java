import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.analysis.ILine;
import org.jacoco.core.analysis.IMethodCoverage;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.tools.ExecFileLoader;

/** Reads a plan, and writes what each module's processes ran. _measurement.py has the formats. */
public final class CovledgerMeasure {
    private final Map<String, Set<String>> tests = new LinkedHashMap<>();
    private final Map<String, ExecFileLoader> groups = new LinkedHashMap<>();
    private final ExecFileLoader all = new ExecFileLoader();
    private final PrintWriter out;

    private CovledgerMeasure(PrintWriter out) {
        this.out = out;
    }

    public static void main(String[] arguments) throws IOException {
        try (PrintWriter out = new PrintWriter(arguments[1], "UTF-8")) {
            CovledgerMeasure measure = new CovledgerMeasure(out);
            for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
                measure.follow(line.split("\t"));
            }
        }
    }

    private void follow(String[] words) throws IOException {
        switch (words[0]) {
            case "group":
                tests.put(words[1], new HashSet<>(Arrays.asList(words).subList(2, words.length)));
                groups.put(words[1], new ExecFileLoader());
                break;
            case "process":
                assign(new File(words[1]));
                break;
            case "load":
                groups.get(words[1]).load(new File(words[2]));
                all.load(new File(words[2]));
                break;
            case "save":
                groups.get(words[1]).save(new File(words[2]), false);
                break;
            default:
                analyse(words[1], Paths.get(words[2]));
        }
    }

    /** A process belongs to the modules whose tests it ran. One that a test started may belong to any. */
    private void assign(File file) throws IOException {
        ExecFileLoader process = new ExecFileLoader();
        process.load(file);
        Set<String> ran = new HashSet<>();
        for (ExecutionData data : process.getExecutionDataStore().getContents()) {
            ran.add(data.getName());
        }
        List<String> owners = new ArrayList<>();
        tests.forEach((group, names) -> {
            if (!Collections.disjoint(ran, names)) {
                owners.add(group);
            }
        });
        boolean isOwned = !owners.isEmpty();
        if (!isOwned && (ran.isEmpty() || file.getName().startsWith("build-"))) {
            return;
        }
        if (!isOwned) {
            tests.keySet().stream().filter(group -> !tests.get(group).isEmpty()).forEach(owners::add);
        }
        all.load(file);
        for (String group : owners) {
            groups.get(group).load(file);
            write(isOwned && owners.size() == 1 ? "alone" : "mixed", group);
        }
    }

    private void analyse(String module, Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : (Iterable<Path>) files.filter(each -> each.toString().endsWith(".class"))::iterator) {
                byte[] bytes = Files.readAllBytes(file);
                for (IClassCoverage whole : coverage(all, bytes, file)) {
                    String source = whole.getSourceFileName();
                    boolean isMeasured = !whole.isNoMatch() && source != null
                            && (whole.getFirstLine() > 0 || whole.getInstructionCounter().getTotalCount() == 0);
                    write(isMeasured ? "class" : "unmeasured", module, whole.getName(), source == null ? "" : source);
                    writeLines("all", whole);
                    for (Map.Entry<String, ExecFileLoader> group : groups.entrySet()) {
                        if (group.getValue().getExecutionDataStore().get(whole.getId()) != null) {
                            writeLines(group.getKey(), coverage(group.getValue(), bytes, file).get(0));
                        }
                    }
                }
            }
        }
    }

    private static List<IClassCoverage> coverage(ExecFileLoader data, byte[] bytes, Path file) throws IOException {
        List<IClassCoverage> found = new ArrayList<>();
        new Analyzer(data.getExecutionDataStore(), found::add).analyzeClass(bytes, file.toString());
        return found;
    }

    private void writeLines(String group, IClassCoverage coverage) {
        StringBuilder numbers = new StringBuilder();
        for (IMethodCoverage method : coverage.getMethods()) {
            for (int number = method.getFirstLine(); number > 0 && number <= method.getLastLine(); number++) {
                ILine line = method.getLine(number);
                if (line.getInstructionCounter().getTotalCount() > 0) {
                    numbers.append(number).append(' ').append(line.getInstructionCounter().getCoveredCount()).append(' ');
                    numbers.append(line.getBranchCounter().getCoveredCount()).append(' ');
                    numbers.append(line.getBranchCounter().getTotalCount()).append(' ');
                    numbers.append(method.getName().startsWith("lambda$") ? "1," : "0,");
                }
            }
        }
        write("lines", group, numbers.toString());
    }

    private void write(String... words) {
        out.print(String.join("\t", words) + "\n");
    }
}
