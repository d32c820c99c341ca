import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Troubles JOB: does that until a line of input comes. Each trouble has a twin without it. */
public class Troubles {
	static volatile boolean done;
	static int[] values = new int[1000];
	static long sum;

	static int length(int[] array) {
		return array.length; // trap
	}

	static void catching() {
		for (int i = 0; i < 20000; i++) {
			try {
				sum += length(i % 1000 == 0 ? null : values);
			} catch (NullPointerException e) {
				sum++;
			}
		}
	}

	static void testing() {
		for (int i = 0; i < 20000; i++) {
			int[] array = i % 1000 == 0 ? null : values;
			sum += array == null ? 1 : length(array);
		}
	}

	/** It is too long for C1 to inline. */
	static void plain() {
		for (int i = 0; i < 20000; i++)
			sum += sum * 31 + i + (sum >> 3) + (sum >> 7);
	}

	static Runnable choose(String job) throws Exception {
		switch (job) {
		case "catching": return Troubles::catching;
		case "testing": return Troubles::testing;
		case "plain": return Troubles::plain;
		default: return (Runnable)Class.forName(job).getConstructor().newInstance();
		}
	}

	public static void main(String[] arguments) throws Exception {
		Runnable job = choose(arguments[0]);
		Thread worker = new Thread(() -> {
			while (!done)
				job.run();
		});
		worker.start();
		System.out.println("running");
		new BufferedReader(new InputStreamReader(System.in)).readLine();
		done = true;
	}
}
