import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Takes an order from each line of its input, and answers "done". */
public class Cases {
    static final int CALLS = 20_000;
    static final int VICTIMS = 100;
    static final List<IntUnaryOperator> loaded = new ArrayList<>();
    static int victims = 1000;
    static volatile int sink;

    /** Loaded again and again under other numbers, each time by a loader of its own. */
    public static class Victim0000 implements IntUnaryOperator {
        public int applyAsInt(int x) {
            return x * 31 + (x >> 3);
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator make(byte[] template) throws Exception {
            byte[] bytes = new String(template, StandardCharsets.ISO_8859_1)
                .replace("Victim0000", "Victim" + victims++).getBytes(StandardCharsets.ISO_8859_1);
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length)
                .getConstructor().newInstance();
        }
    }

    static void load() throws Exception {
        byte[] template =
            Files.readAllBytes(Paths.get(Cases.class.getResource("Cases$Victim0000.class").toURI()));
        for (int i = 0; i < VICTIMS; i++)
            loaded.add(new Loader().make(template));
    }

    static void call(IntUnaryOperator function) {
        for (int i = 0; i < CALLS; i++)
            sink = function.applyAsInt(i);
    }

    // Each loops, or it would only ever be compiled as a part of its caller.
    // The test gives the first three other names, in the class file.
    static int renamed0(int n) { while (n > 0) sink = n--; return n; }
    static int renamed1(int n) { while (n > 0) sink = n--; return n; }
    static int renamed2(int n) { while (n > 0) sink = n--; return n; }

    static long[][] signature(boolean z, byte b, char c, short s, float f, double d, String[] t) {
        while (s > 0)
            sink = s--;
        return null;
    }

    static void odd() {
        renamed0(CALLS);
        renamed1(CALLS);
        renamed2(CALLS);
        signature(true, (byte) 0, 'c', (short) CALLS, 0, 0, null);
        IntUnaryOperator lambda = n -> { while (n > 0) sink = n--; return n; };
        lambda.applyAsInt(CALLS);
        call(Math::abs);
        call(Integer::reverse);
        call(new IntUnaryOperator() {
            public int applyAsInt(int x) { return -x; }
        });
    }

    static int leaf(int x) {
        return new int[x & 7].length; // line of leaf
    }

    static int outer(int n) {
        for (; n > 0; n--) // line of outer
            sink = new int[n & 3].length + leaf(n); // line of outer
        return n; // line of outer
    }

    static void spin() {
        for (int i = 0; i < 15_000; i++)
            outer(CALLS);
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String order; (order = input.readLine()) != null; System.out.println("done")) {
            switch (order) {
                case "load": load(); break;
                case "call": loaded.forEach(Cases::call); break;
                case "unload": loaded.clear(); System.gc(); break;
                case "odd": odd(); break;
                case "lines": outer(CALLS); break;
                case "spin": spin(); break;
                default: break;
            }
        }
    }
}
