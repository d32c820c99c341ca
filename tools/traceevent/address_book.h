/* SPDX-License-Identifier: BSD-2-Clause */
/* Every function of a recording, by address, for one who may know neither the PID nor the time. */
#ifndef JITSNOOP_ADDRESS_BOOK_H
#define JITSNOOP_ADDRESS_BOOK_H

#include "base/util.h"

struct address_book;

/* Logs its errors. */
int address_book__open(const char *folder, struct address_book **result);
/* NAME+OFFSET, a line that says why it is ambiguous, or NULL. `time_ns` is NEVER if unknown. */
char *address_book__describe(const struct address_book *book, pid_t tid, uint64_t address,
			     uint64_t time_ns);
void address_book__free(struct address_book *book);

#endif
