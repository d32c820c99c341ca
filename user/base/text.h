/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_TEXT_H
#define JITSNOOP_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/*
 * A copy of a target's string that is printable UTF-8 on one line: other bytes become \xNN.
 * Past `limit` bytes it is cut and ends in "...". Cleaning clean text changes nothing.
 */
char *text__clean(const char *string, size_t limit);
/* A copy that a shell reads as one word. */
char *text__quote(const char *string);
/* By a glob, or letter for letter: function names hold brackets and stars of their own. */
bool text__matches(const char *name, const char *pattern);

#endif
