/* SPDX-License-Identifier: BSD-2-Clause */
/* One-line messages on stderr. Whatever goes into them is made safe for a terminal. */
#ifndef JITSNOOP_LOG_H
#define JITSNOOP_LOG_H

#include "base/util.h"

extern int log_verbosity;

void log_line(const char *prefix, const char *format, ...) __printf(2);

/* Flushes standard output, and logs an error unless it is that the reader has had enough. */
int log__finish_output(void);

#define log_info(...) log_line("", __VA_ARGS__)
#define log_warn(...) log_line("warning: ", __VA_ARGS__)
#define log_debug(...) (log_verbosity ? log_line("", __VA_ARGS__) : (void)0)

/* Logs and gives back `error`, a negative errno, which is also what %m prints. */
#define log_error(error, ...)                       \
	({                                          \
		int log_result = (error);           \
		errno = -log_result;                \
		log_line("", __VA_ARGS__);          \
		log_result < 0 ? log_result : -EIO; \
	})

#endif
