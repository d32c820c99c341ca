import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Runs the real javac on sources that it makes up, all in memory.
 *
 * <p>`java Compile ROUNDS` compiles that many times and ends. With no argument it reads a number of
 * rounds from each line of its input, and answers "done".
 */
public class Compile {
    static final int CLASSES = 20;
    static final List<String> OPTIONS = Collections.singletonList("-proc:none");
    static final String TEMPLATE = String.join("\n",
        "package made;",
        "import java.util.*;",
        "import java.util.function.*;",
        "import java.util.stream.*;",
        "public class Unit# <T extends Comparable<T>> implements Supplier<List<T>> {",
        "    enum Colour { RED, GREEN, BLUE }",
        "    static class Pair<A, B> { Pair(A first, B second) {} }",
        "    private final Map<String, List<T>> groups = new TreeMap<>();",
        "    private Unit@<String> next;",
        "    public List<T> get() {",
        "        return groups.values().stream().flatMap(List::stream).sorted()",
        "            .collect(Collectors.toList());",
        "    }",
        "    Map<Integer, Long> lengths(Collection<? extends CharSequence> words) {",
        "        return words.stream().filter(word -> word.length() > #)",
        "            .collect(Collectors.groupingBy(CharSequence::length, Collectors.counting()));",
        "    }",
        "    int weigh(Colour colour, Object thing) {",
        "        int sum = 3;",
        "        switch (colour) { case RED: sum = #; break; case GREEN: sum = 2; }",
        "        for (Map.Entry<String, List<T>> entry : groups.entrySet()) {",
        "            try {",
        "                if (thing instanceof String && thing.equals(entry.getKey() + sum))",
        "                    sum += next.get().size();",
        "            } catch (IllegalStateException | NullPointerException e) {",
        "                sum--;",
        "            } finally {",
        "                sum *= 31;",
        "            }",
        "        }",
        "        return sum;",
        "    }",
        "    Function<T, Pair<T, String>> tagger() {",
        "        return new Function<T, Pair<T, String>>() {",
        "            public Pair<T, String> apply(T item) { return new Pair<>(item, \"#\" + item); }",
        "        };",
        "    }",
        "}");

    static JavaFileObject source(int n) {
        String text = TEMPLATE.replace("#", "" + n).replace("@", "" + (n + 1) % CLASSES);
        URI uri = URI.create("made:///made/Unit" + n + ".java");
        return new SimpleJavaFileObject(uri, JavaFileObject.Kind.SOURCE) {
            public CharSequence getCharContent(boolean lenient) {
                return text;
            }
        };
    }

    static JavaFileManager discarding(JavaFileManager files) {
        return new ForwardingJavaFileManager<JavaFileManager>(files) {
            public JavaFileObject getJavaFileForOutput(Location location, String name,
                                                       JavaFileObject.Kind kind, FileObject from) {
                return new SimpleJavaFileObject(URI.create("made:///" + name), kind) {
                    public OutputStream openOutputStream() {
                        return new ByteArrayOutputStream();
                    }
                };
            }
        };
    }

    static void compile(int rounds) {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        JavaFileManager files = discarding(javac.getStandardFileManager(null, null, null));
        List<JavaFileObject> sources = new ArrayList<>();
        for (int n = 0; n < CLASSES; n++)
            sources.add(source(n));
        for (int round = 0; round < rounds; round++) {
            if (!javac.getTask(null, files, null, OPTIONS, null, sources).call())
                throw new AssertionError("javac failed");
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            compile(Integer.parseInt(args[0]));
            return;
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; System.out.println("done"))
            compile(Integer.parseInt(line));
    }
}
