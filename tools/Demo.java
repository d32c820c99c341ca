import java.util.HashMap;
import java.util.Map;

/** The busy program that `make demo` profiles. It runs until it is stopped. */
public class Demo {
    static final int WARM_UP_ROUNDS = 100;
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

    public static void main(String[] args) {
        for (long round = 0;; round++) {
            sink = countPrimes(40_000) + fibonacci(26) + countWords(10_000);
            if (round == WARM_UP_ROUNDS)
                System.out.println("warm");
        }
    }
}
