import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** After a line of input, prints the CPU nanoseconds of fewer traps than are rate-limited. */
public class Traps {
	static void repeat(int rounds) {
		for (int i = 0; i < rounds; i++)
			Troubles.catching();
	}

	public static void main(String[] arguments) throws Exception {
		ThreadMXBean threads = ManagementFactory.getThreadMXBean();

		repeat(3000);
		System.out.println("warm");
		System.in.read();
		long start = threads.getCurrentThreadCpuTime();
		repeat(150);
		System.out.println("took " + (threads.getCurrentThreadCpuTime() - start));
	}
}
