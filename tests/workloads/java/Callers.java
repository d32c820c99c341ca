import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Scanner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;

/** Known chains of calls. Each line of input is a case and its milliseconds, and gets "done". */
public class Callers {
    static volatile long sink;
    static volatile int[] numbers = new int[4096];

    static long seventh(int[] all, int i) {
        return all[all[i & 4095] + (i * 31 & 4095)] % (i | 1);
    }

    static long sixth(int[] all, int i) { return seventh(all, i) + 1; }

    static long fifth(int[] all, int i) { return sixth(all, i) + 1; }

    static long fourth(int i) {
        long sum = 0;
        for (int n = 0; n < 200; n++)
            sum += fifth(numbers, i + n);
        return sum;
    }

    static long third(int i) { return fourth(i) + 1; }

    static long second(int i) { return third(i) + 1; }

    static long first() { return second((int) sink); }

    static long digest() {
        try {
            return MessageDigest.getInstance("SHA-512").digest(new byte[1 << 16])[0];
        } catch (java.security.GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    static long descend(int depth) {
        if (depth == 0)
            Thread.yield();
        return (depth == 0 ? 0 : descend(depth - 1)) + fourth(depth);
    }

    static void repeat(LongSupplier work, long ms) {
        for (long end = System.nanoTime() + ms * 1_000_000; System.nanoTime() < end;)
            sink += work.getAsLong();
    }

    /** By reflection, so that it compiles for 17. */
    static void yielding(long ms) throws Exception {
        ExecutorService threads = (ExecutorService)
            Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Future<?>[] all = new Future<?>[8];
        for (int i = 0; i < all.length; i++)
            all[i] = threads.submit(() -> repeat(() -> descend(12), ms));
        for (Future<?> each : all)
            each.get();
    }

    public static class Changing {
        static long spin(long end) {
            while (System.nanoTime() < end) {}
            return 0;
        }
    }

    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** The versions differ in the name of their source file. That of "A" runs only in viaA(). */
    static void redefine(char letter) throws Exception {
        byte[] bytes = java.nio.file.Files.readAllBytes(
            java.nio.file.Paths.get(Callers.class.getResource("Callers$Changing.class").toURI()));
        instrumentation.redefineClasses(new ClassDefinition(Changing.class,
            new String(bytes, StandardCharsets.ISO_8859_1)
                .replace("Callers.java", "Change_" + letter + ".jav")
                .getBytes(StandardCharsets.ISO_8859_1)));
        System.gc();
    }

    static long viaA() { return Changing.spin(System.nanoTime() + 4_000_000); }

    static long viaB() { return Changing.spin(System.nanoTime() + 4_000_000); }

    static void redefining(long ms) throws Exception {
        for (long spent = 0; spent < ms; spent += 8) {
            redefine('A');
            viaA();
            redefine('B');
            viaB();
        }
    }

    public static void main(String[] args) throws Exception {
        for (Scanner input = new Scanner(System.in); input.hasNext(); System.out.println("done")) {
            switch (input.next()) {
                case "chain": repeat(Callers::first, input.nextLong()); break;
                case "digest": repeat(Callers::digest, input.nextLong()); break;
                case "yield": yielding(input.nextLong()); break;
                case "redefine": redefining(input.nextLong()); break;
                default: break;
            }
        }
    }
}
