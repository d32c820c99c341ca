/* For lli: spins in `early` until a line comes, then in `late` until standard input ends. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static volatile unsigned long sink;

static __attribute__((noinline)) int has_input(void)
{
	struct pollfd input = { .fd = 0, .events = POLLIN };

	return poll(&input, 1, 0);
}

__attribute__((noinline)) void early(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink += i;
}

__attribute__((noinline)) void late(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink ^= i;
}

int main(void)
{
	char line[8];

	early();
	write(1, "running\n", 8);
	while (!has_input())
		early();
	read(0, line, sizeof(line));
	for (int i = 0; i < 100; i++)
		early();
	for (int i = 0; i < 100; i++)
		late();
	write(1, "done\n", 5);
	read(0, line, sizeof(line));
	return 0;
}
