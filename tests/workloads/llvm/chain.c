/* For lli and llvm-jitlink: each line of input runs main -> outer -> middle -> leaf, and beside. */
long read(int fd, void *buffer, unsigned long size);
long write(int fd, const void *buffer, unsigned long size);

static volatile unsigned long sink;

__attribute__((noinline)) void leaf(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		sink += i * 0x1234567;
}

__attribute__((noinline)) void beside(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		sink ^= i + 0x7654321;
}

static __attribute__((noinline)) void middle(unsigned long rounds)
{
	volatile char room[200];

	room[0] = 1;
	leaf(rounds);
	sink += room[0];
}

__attribute__((noinline)) void outer(unsigned long rounds)
{
	middle(rounds);
	beside(rounds);
	sink++;
}

/* Nothing calls it, so JITLink drops it if it has a section of its own. */
static __attribute__((used)) void unused(void)
{
	sink = 7;
}

int main(void)
{
	char line[8];

	write(1, "running\n", 8);
	while (read(0, line, sizeof(line)) > 0) {
		outer(100000000 + line[0]);
		write(1, "done\n", 5);
	}
	return 0;
}
