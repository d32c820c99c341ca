import java.io.BufferedReader;
import java.io.InputStreamReader;

/** For each line "DEPTH MILLISECONDS", spins for that long below that many calls of down(). */
public class Deep {
    static volatile long sink;

    static void spin(long milliseconds) {
        long end = System.nanoTime() + milliseconds * 1000000;

        while (System.nanoTime() < end) {
            for (int i = 0; i < 10000; i++) {
                sink += i;
            }
        }
    }

    static void down(int depth, long milliseconds) {
        if (depth > 1) {
            down(depth - 1, milliseconds);
        } else {
            spin(milliseconds);
        }
        sink++;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] words = line.split(" ");

            down(Integer.parseInt(words[0]), Long.parseLong(words[1]));
        }
    }
}
