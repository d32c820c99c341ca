/** Runs one method for ever. */
public class Spin {
	static long count;

	static void spin() {
		while (true)
			count++;
	}

	public static void main(String[] arguments) {
		spin();
	}
}
