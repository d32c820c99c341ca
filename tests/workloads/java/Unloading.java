import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Scanner;

/**
 * Loads a class, runs it and unloads it, again and again. The classes differ only in one letter of
 * their names, so each takes the addresses of the last. That with "A" is called only by viaA().
 */
public class Unloading {
    public static class Guest_X implements Runnable {
        public void run() {
            long end = System.nanoTime() + 1_000_000 * Long.getLong("guest.ms", 4);
            while (System.nanoTime() < end) {}
        }
    }

    static Runnable load(byte[] template, char letter) throws Exception {
        byte[] bytes = new String(template, StandardCharsets.ISO_8859_1)
            .replace("Guest_X", "Guest_" + letter).getBytes(StandardCharsets.ISO_8859_1);
        return (Runnable) new ClassLoader(null) {
            Class<?> define() {
                return defineClass(null, bytes, 0, bytes.length);
            }
        }.define().getConstructor().newInstance();
    }

    static void viaA(Runnable guest) {
        guest.run();
    }

    static void viaB(Runnable guest) {
        guest.run();
    }

    static void cycle(int times) throws Exception {
        byte[] template = Files.readAllBytes(
            Paths.get(Unloading.class.getResource("Unloading$Guest_X.class").toURI()));
        for (int i = 0; i < times; i++) {
            viaA(load(template, 'A'));
            System.gc();
            viaB(load(template, 'B'));
            System.gc();
        }
    }

    static void start() {
        Thread thread = new Thread(() -> {
            try {
                for (;; Thread.sleep(100))
                    cycle(1);
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        }, "unloading");
        thread.setDaemon(true);
        thread.start();
    }

    /** Each line of input is a number of cycles. */
    public static void main(String[] args) throws Exception {
        for (Scanner input = new Scanner(System.in); input.hasNext();) {
            cycle(input.nextInt());
            System.out.println("done");
        }
    }
}
