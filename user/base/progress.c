// SPDX-License-Identifier: BSD-2-Clause
#include "base/progress.h"

#include <stdarg.h>

#include "base/terminal.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define PERIOD_NS (200 * NS_PER_MS)
/* A line that wraps could not be erased. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define ERASE_LINE "\r\033[K"

static uint64_t due_ns = NEVER;
static bool on_screen;

void progress__begin(void)
{
	/* A job in the background would write over the shell's prompt. */
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (terminal__is_capable(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp()))
		due_ns = now_ns() + FIRST_DELAY_NS;
}

void progress__show(const char *format, ...)
{
	char text[128];
	va_list args;

	if (due_ns == NEVER || now_ns() < due_ns)
		return;
	due_ns = now_ns() + PERIOD_NS;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	flockfile(stderr);
	fprintf(stderr, ERASE_LINE WRAP_OFF "jitsnoop: %s" WRAP_ON, text);
	write_shared(on_screen, true);
	funlockfile(stderr);
}

void progress__erase(void)
{
	if (__atomic_exchange_n(&on_screen, false, __ATOMIC_SEQ_CST))
		fputs(ERASE_LINE, stderr);
}

void progress__end(void)
{
	due_ns = NEVER;
	flockfile(stderr);
	progress__erase();
	funlockfile(stderr);
}
