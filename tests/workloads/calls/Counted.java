/** Calls each of its two methods 30,001 times at the start, and again at each line of input. */
public class Counted {
    static long total;
    long field;

    void addToField(long n) { field += n; }

    static void addToStatic(long n) { total += n; }

    public static void main(String[] arguments) throws java.io.IOException {
        Counted counted = new Counted();

        do {
            for (int i = 0; i < 30001; i++) {
                counted.addToField(i);
                addToStatic(i);
            }
            System.out.println("done");
        } while (System.in.read(new byte[16]) > 0);
    }
}
