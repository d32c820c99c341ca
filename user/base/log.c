// SPDX-License-Identifier: BSD-2-Clause
#include "base/log.h"

#include <stdarg.h>

#include "base/progress.h"
#include "base/text.h"

#define MAX_LINE_BYTES 4096

int log_verbosity;

void log_line(const char *prefix, const char *format, ...)
{
	char line[MAX_LINE_BYTES];
	__cleanup_free char *clean = NULL;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	clean = text__clean(line, sizeof(line));
	flockfile(stderr);
	progress__erase();
	fprintf(stderr, "jitsnoop: %s%s\n", prefix, clean);
	funlockfile(stderr);
}

int log__finish_output(void)
{
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		return log_error(-errno, "cannot write to standard output: %m");
	return 0;
}
