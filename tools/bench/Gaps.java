import java.io.BufferedReader;
import java.io.InputStreamReader;

/**
 * For each line "MILLISECONDS", reads the clock in a loop for that long, 100 calls deep, and answers
 * with the nanoseconds that it has lost to interrupts, signals and stops.
 */
public class Gaps {
    static long spin(long nanos) {
        long last = System.nanoTime(), end = last + nanos, lost = 0;

        for (long now; (now = System.nanoTime()) < end; last = now) {
            if (now - last > 2000) {
                lost += now - last;
            }
        }
        return lost;
    }

    static long down(int depth, long nanos) {
        return depth > 0 ? down(depth - 1, nanos) + 1 : spin(nanos);
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

        for (String line; (line = input.readLine()) != null;) {
            System.out.println("lost " + down(100, Long.parseLong(line) * 1000000));
        }
    }
}
