import com.sun.source.util.JavacTask;
import com.sun.tools.javac.api.JavacTool;
import com.sun.tools.javac.util.Context;
import com.sun.tools.javac.code.Type;
import com.sun.tools.javac.code.Types;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;

/**
 * Runs the real javac, which now and then writes its own stack trace to the file "traces" and
 * spins. Each line of input is an order, and is answered with "done":
 *
 * <p>"warm N" compiles N times with no trace, and "trace N" goes on until it has written N.
 * "unload" starts a thread that loads, runs and unloads classes for ever.
 */
public class Traced {
    static final int CALLS_PER_TRACE = 97;
    static final long SPIN_NS = 2_500_000;
    static PrintStream traces;
    static int wanted;
    static int calls;

    static void spinHere() {
        long end = System.nanoTime() + SPIN_NS;
        while (System.nanoTime() < end) {}
    }

    /** The trace is that of its callers. It is whole under -XX:+ShowHiddenFrames. */
    static void traceAndSpin() {
        List<String> frames = Stream.of(new Throwable().getStackTrace()).skip(1)
            .map(f -> f.getClassName() + "." + f.getMethodName() + ":"
                      + Math.max(f.getLineNumber(), 0))
            .collect(Collectors.toList());
        Collections.reverse(frames);
        traces.println(String.join(";", frames));
        wanted--;
        spinHere();
    }

    static class Watched extends Types {
        Watched(Context context) {
            super(context);
        }

        @Override
        public boolean isSameType(Type a, Type b) {
            if (wanted > 0 && ++calls % CALLS_PER_TRACE == 0)
                traceAndSpin();
            return super.isSameType(a, b);
        }
    }

    static void compile(JavacTool javac, JavaFileManager files) {
        List<JavaFileObject> sources = new ArrayList<>();
        Context context = new Context();
        for (int n = 0; n < Compile.CLASSES; n++)
            sources.add(Compile.source(n));
        context.put(Keys.types(), (Context.Factory<Types>) Watched::new);
        JavacTask task =
            javac.getTask(null, files, null, Compile.OPTIONS, null, sources, context);
        if (!task.call())
            throw new AssertionError("javac failed");
    }

    /** The key is protected. */
    abstract static class Keys extends Types {
        Keys() {
            super(null);
        }

        static Context.Key<Types> types() {
            return typesKey;
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        JavacTool javac = JavacTool.create();
        JavaFileManager files = Compile.discarding(javac.getStandardFileManager(null, null, null));
        traces = new PrintStream(new FileOutputStream("traces"), true);
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] order = line.split(" ");
            int count = order.length > 1 ? Integer.parseInt(order[1]) : 0;
            if (order[0].equals("unload"))
                Unloading.start();
            wanted = order[0].equals("trace") ? count : 0;
            for (int round = 0; order[0].equals("warm") ? round < count : wanted > 0; round++)
                compile(javac, files);
        }
    }
}
