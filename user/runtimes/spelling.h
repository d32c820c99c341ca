/* SPDX-License-Identifier: BSD-2-Clause */
/* What several runtimes do to the text of a name. */
#ifndef JITSNOOP_SPELLING_H
#define JITSNOOP_SPELLING_H

#include "base/util.h"

/* Adds a string, without its NUL. */
void spelling__put(bytes_t *text, const char *string);
/* Adds a character as UTF-8. A lone surrogate is encoded like any other, and is escaped later. */
void spelling__put_character(bytes_t *text, uint32_t character);
/* Gives the text up as a string. */
char *spelling__finish(bytes_t *text);

/* The character of two UTF-16 code units, or 0 if they are no surrogate pair. */
uint32_t spelling__join_surrogates(uint32_t first, uint32_t second);
/* If the name ends in the separator and a number, cuts both off. */
void spelling__cut_number(char *name, char separator);

#endif
