/* SPDX-License-Identifier: BSD-2-Clause */
/* A full-screen table on the terminal at standard output. Only the main thread may use it. */
#ifndef JITSNOOP_SCREEN_H
#define JITSNOOP_SCREEN_H

#include "base/util.h"

/* What screen__key() gives besides characters. */
enum {
	SCREEN_NO_KEY = -1,
	SCREEN_LEFT = -2,
	SCREEN_RIGHT = -3,
};

/* False if there is no terminal that can do it. Messages are held back until it is closed. */
bool screen__open(void);
/* The second line is the headings. `footer` takes the last row. */
void screen__draw(const strings_t *lines, const char *footer);
/* Takes in the terminal's size, and has the next drawing start from a blank one. */
void screen__reset(void);
int screen__key(void);
/* Does nothing unless it is open. */
void screen__close(void);

#endif
