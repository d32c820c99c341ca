/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells when a process may copy its own text, as some do to put it on huge pages. The kernel does
 * not know of a breakpoint in such a copy, so the process would die of SIGTRAP there.
 */
#ifndef JITSNOOP_HAZARDS_H
#define JITSNOOP_HAZARDS_H

#include "target/target.h"

/* The latest moment at which a copy may be made. */
enum hazard {
	HAZARD_NONE,
	HAZARD_BEFORE_MAIN,
	HAZARD_BEFORE_THREADS,
	HAZARD_ANY_TIME, /* a checkpoint, which is restored with the breakpoints in it */
};

/* By what the binary holds and links with. */
enum hazard hazard__of_binary(struct jit_binary *binary);
/* By the arguments and the environment that the process was started with. */
enum hazard hazard__of_launch(const struct target *target);
/* Has the dynamic loader run the libraries' constructors, and entered the program? */
bool hazard__program_is_entered(const struct target *target);

#endif
