/* Each line of input runs main -> [drive] -> work -> [blend] -> [scramble]. Those are inlined. */
long read(int fd, void *buffer, unsigned long size);
long write(int fd, const void *buffer, unsigned long size);

#define INLINED static inline __attribute__((always_inline))

static volatile unsigned long sink;

/* A sample lands after a slow instruction, so with two of them one is sure to land in here. */
INLINED void scramble(unsigned long value)
{
	sink = sink * 0x9e3779b1 / (value | 1) / (value | 3);
}

INLINED void blend(unsigned long value)
{
	scramble(value + 2);
	sink += value;
	scramble(value ^ 5);
}

__attribute__((noinline)) void work(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		blend(i);
}

INLINED void drive(unsigned long rounds)
{
	work(rounds);
	sink++;
}

int main(void)
{
	char line[8];

	write(1, "running\n", 8);
	while (read(0, line, sizeof(line)) > 0) {
		drive(20000000 + line[0]);
		write(1, "done\n", 5);
	}
	return 0;
}
