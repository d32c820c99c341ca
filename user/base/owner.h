/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The user whom the outputs are to belong to. What root has made is handed over through its
 * descriptors, and the rest is written as that user, so root follows no path that the user
 * controls. Without an owner these functions do nothing. All but one are for the main thread.
 */
#ifndef JITSNOOP_OWNER_H
#define JITSNOOP_OWNER_H

#include <pwd.h>

#include "base/util.h"

/* By name or by number. NULL if there is none. It is valid until the next look-up. */
const struct passwd *user__find(const char *name);
/* Takes on the user's ids, groups and home for good. */
int user__become(const struct passwd *user);

/* False if there is no such user. */
bool owner__choose(const char *name);
/* NULL if none has been chosen. */
const char *owner__home(void);
/* Notes a file or a private folder that this run has made. */
void owner__note(int fd);
/*
 * Lets the owner read a file at once, or list a folder. The folder stays root's until the end, and
 * is opened to the owner's group. Any thread may call it.
 */
void owner__lend(int fd, bool is_folder);
/* Gives what is noted, and all that the folders hold, to the owner. It logs its errors. */
int owner__hand_over(void);
/* Hands over, and then becomes the owner. It logs its errors. */
int owner__become(void);
/* Calls `fn` as the owner, in a child process if there is one. Call it before any thread starts. */
bool owner__can(int (*fn)(const void *context), const void *context);

#endif
