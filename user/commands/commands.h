/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef JITSNOOP_COMMANDS_H
#define JITSNOOP_COMMANDS_H

#define EXIT_USAGE 2

/* Each returns the exit status. */
#define COMMAND(name, summary) int name##_main(int argc, char **argv);
#include "commands/commands.def"
#undef COMMAND

#endif
