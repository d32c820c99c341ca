// Built with -fxray-instrument. Takes "ORDER COUNT" on standard input, and answers with a number.
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <xray/xray_interface.h>

#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline))
#define PLAIN [[clang::xray_never_instrument]]

static volatile long sink;
static std::jmp_buf landing;

namespace work
{
TRACED long leaf(long n)
{
	return sink = n + 1;
}
TRACED long tail(long n)
{
	[[clang::musttail]] return leaf(n * 2);
}

TRACED long recurse(long depth)
{
	long below = depth > 1 ? recurse(depth - 1) : 0;

	sink = below;
	return below + 1;
}

// Sleeps, and then returns, throws or jumps: all from one place on the stack.
TRACED void nap(long ms, char how)
{
	usleep(ms * 1000);
	if (how == 't')
		throw ms;
	if (how == 'j')
		std::longjmp(landing, 1);
	sink = ms;
}

// Stays until a line comes.
TRACED long hold()
{
	char line[16];

	std::puts("0");
	return sink = !!std::fgets(line, sizeof(line), stdin);
}
} // namespace work

PLAIN static long now_ns()
{
	timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

PLAIN static long mix(long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += work::leaf(i) + work::tail(i) + work::recurse(7);
	return sum;
}

PLAIN static long obey(const char *order, long count)
{
	long began = now_ns();

	if (!std::strcmp(order, "mix"))
		return mix(count);
	if (!std::strcmp(order, "patch"))
		return __xray_patch();
	if (!std::strcmp(order, "fork"))
		return fork() ? wait(nullptr) : getpid();
	if (!std::strcmp(order, "quit"))
		_exit(0);
	if (!std::strcmp(order, "threads")) {
		std::vector<std::thread> threads;

		for (int i = 0; i < 3; i++)
			threads.emplace_back(mix, count);
		for (auto &thread : threads)
			thread.join();
	} else if (!std::strcmp(order, "hold")) {
		work::hold();
	} else if (!setjmp(landing)) {
		try {
			work::nap(count, order[0]);
		} catch (long) {
		}
	}
	return now_ns() - began;
}

PLAIN int main()
{
	char line[64], order[16];
	long count = 0;

	std::setvbuf(stdin, nullptr, _IONBF, 0);
	std::setvbuf(stdout, nullptr, _IOLBF, 0);
	while (std::fgets(line, sizeof(line), stdin) &&
	       std::sscanf(line, "%15s %ld", order, &count))
		std::printf("%ld\n", obey(order, count));
}
