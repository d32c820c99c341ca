// SPDX-License-Identifier: BSD-2-Clause
#include "cli/screen.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/terminal.h"

#define HEADINGS_ROW 1

static SCREEN *screen;
static int real_stderr = -1;

static void hold_messages(void)
{
	__cleanup_close int held = isatty(STDERR_FILENO) ? memfd_create("messages", 0) : -1;

	real_stderr = held < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (real_stderr >= 0)
		dup2(held, STDERR_FILENO);
}

static void release_messages(void)
{
	__cleanup_close int real = take(real_stderr, -1), held = dup(STDERR_FILENO);
	char text[PAGE_BYTES];
	ssize_t size;

	if (real < 0)
		return;
	dup2(real, STDERR_FILENO);
	for (off_t at = 0; (size = pread(held, text, sizeof(text), at)) > 0; at += size)
		file__write(STDERR_FILENO, text, size);
}

bool screen__open(void)
{
	if (!terminal__is_capable(STDOUT_FILENO))
		return false;
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return false;
	hold_messages();
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	/* Reading an Escape waits this long for the rest of a sequence. */
	set_escdelay(25);
	curs_set(0);
	return true;
}

/* Inserted text is cut at the right edge, where added text would wrap. */
static void draw_row(int row, const char *text, attr_t attributes)
{
	mvinsstr(row, 0, text);
	mvchgat(row, 0, -1, attributes, 0, NULL);
}

void screen__draw(const strings_t *lines, const char *footer)
{
	size_t shown = MIN(lines->count, (size_t)MAX(LINES - 1, 0));
	__cleanup_free char *more = xasprintf("(%zu more) %s", lines->count - shown, footer);

	erase();
	for (size_t row = 0; row < shown; row++)
		draw_row((int)row, lines->items[row], row == HEADINGS_ROW ? A_REVERSE : A_NORMAL);
	draw_row(LINES - 1, shown < lines->count ? more : footer, A_DIM);
	refresh();
}

/* SIGWINCH is blocked, so curses does not hear of it. */
void screen__reset(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

int screen__key(void)
{
	int key = getch();

	if (key == KEY_LEFT || key == KEY_RIGHT)
		return key == KEY_LEFT ? SCREEN_LEFT : SCREEN_RIGHT;
	return key == ERR ? SCREEN_NO_KEY : key;
}

void screen__close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(take(screen, NULL));
	release_messages();
}
