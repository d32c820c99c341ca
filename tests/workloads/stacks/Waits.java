import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.locks.LockSupport;

/**
 * "sleep ROUNDS MICROSECONDS" waits that long in brief() and three times as long in lengthy(), and
 * answers with the microseconds that it has measured in each. "contend ROUNDS" has many threads
 * call a synchronized method. Each answer begins with "done".
 */
public class Waits {
    static volatile long sink;

    static long brief(long nanos) {
        long began = System.nanoTime();

        LockSupport.parkNanos(nanos);
        return System.nanoTime() - began;
    }

    static long lengthy(long nanos) {
        long began = System.nanoTime();

        LockSupport.parkNanos(3 * nanos);
        return System.nanoTime() - began;
    }

    static synchronized void contended() {
        for (int i = 0; i < 200000; i++) {
            sink += i;
        }
    }

    static String contend(int rounds) throws InterruptedException {
        // They must outnumber the JVM's idle threads, even once half of them have finished.
        Thread[] threads = new Thread[24];

        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                for (int round = 0; round < rounds; round++) {
                    contended();
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return "";
    }

    static String sleep(int rounds, long nanos) {
        long inBrief = 0, inLengthy = 0;

        for (int round = 0; round < rounds; round++) {
            inBrief += brief(nanos);
            inLengthy += lengthy(nanos);
        }
        return inBrief / 1000 + " " + inLengthy / 1000;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            int rounds = Integer.parseInt(words[1]);

            System.out.println("done " + (words[0].equals("contend")
                    ? contend(rounds) : sleep(rounds, 1000 * Long.parseLong(words[2]))));
        }
    }
}
