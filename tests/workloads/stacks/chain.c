/* main calls outer, middle and inner: directly, or with an argument from a signal's handler. */
#include <signal.h>

#define NOT_INLINED __attribute__((noinline))

static volatile unsigned long sink;

NOT_INLINED void inner(void)
{
	for (unsigned long i = 0; i < 100000000; i++)
		sink += i;
}

NOT_INLINED void middle(int size)
{
	volatile char room[size]; /* so that this frame, unlike the others, needs rbp */

	room[0] = 1;
	inner();
	sink += room[0];
}

NOT_INLINED void outer(int number)
{
	middle(number * 16);
	sink++;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, outer);
	if (argc > 1)
		raise(SIGUSR1);
	else
		outer(argc);
	sink++;
	return 0;
}
