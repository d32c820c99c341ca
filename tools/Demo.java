import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** The busy program that `make demo` profiles. It runs until it is stopped. */
public class Demo {
    static final int WARM_UP_ROUNDS = 100;
    static final int[] LINKS = new Random(1).ints(4096, 0, 4096).toArray();
    static volatile long sink;

    static int countPrimes(int limit) {
        int count = 0;
        for (int n = 2; n < limit; n++) {
            int divisor = 2;
            while (divisor * divisor <= n && n % divisor != 0)
                divisor++;
            if (divisor * divisor > n)
                count++;
        }
        return count;
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int countWords(int words) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < words; i++)
            counts.merge(Integer.toString(i % 997, 36), 1, Integer::sum);
        return counts.size();
    }

    /** The compilers inline this, so it has no code of its own to be sampled in. */
    static int follow(int[] links, int at) {
        return links[links[at] / (at % 3 + 1)];
    }

    static int walkLinks(int steps) {
        int at = 1;
        for (int i = 0; i < steps; i++)
            at = follow(LINKS, at);
        return at;
    }

    public static void main(String[] args) {
        for (long round = 0;; round++) {
            sink = countPrimes(40_000) + fibonacci(26) + countWords(10_000) + walkLinks(100_000);
            if (round == WARM_UP_ROUNDS)
                System.out.println("warm");
        }
    }
}
