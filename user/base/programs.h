/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding a program as a shell would. */
#ifndef JITSNOOP_PROGRAMS_H
#define JITSNOOP_PROGRAMS_H

/* Its path, in new memory, or NULL if there is none. */
char *programs__find(const char *name);

#endif
