// SPDX-License-Identifier: BSD-2-Clause
/* Waits for ever, as the first process of a pod does. */
#include <unistd.h>

int main(void)
{
	for (;;)
		pause();
}
