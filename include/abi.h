/* SPDX-License-Identifier: BSD-2-Clause */
/* What differs by the processor that jitsnoop is built for, in BPF and in user space alike. */
#ifndef JITSNOOP_ABI_H
#define JITSNOOP_ABI_H

/*
 * RESULT_ARGUMENTS is how many arguments come before the declared ones, if a function returns its
 * result in memory.
 */
#ifdef __aarch64__
#define SAMPLE_REGISTERS 33
#define RESULT_ARGUMENTS 0
#else
#define SAMPLE_REGISTERS 17
#define RESULT_ARGUMENTS 1
#endif

#endif
