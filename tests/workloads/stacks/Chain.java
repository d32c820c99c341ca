import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.function.LongUnaryOperator;

/**
 * For each line "CALLS [TURNS]", main calls outer that many times, and answers "done". outer calls
 * middle, which calls inner through a lambda. An argument makes another lambda first, which
 * renumbers that one.
 */
public class Chain {
    static LongUnaryOperator step;
    static int turns;

    static long inner(long x) {
        for (int i = 0; i < turns; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    static long middle(long x) {
        return step.applyAsLong(x) + 1;
    }

    static long outer(long x) {
        return middle(x) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        long x = 1;

        if (arguments.length > 0) {
            Runnable other = () -> { };
            other.run();
        }
        step = Chain::inner;
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] words = line.concat(" 1000").split(" ");

            turns = Integer.parseInt(words[1]);
            for (int i = Integer.parseInt(words[0]); i > 0; i--) {
                x = outer(x);
            }
        }
    }
}
