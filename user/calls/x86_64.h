/* SPDX-License-Identifier: BSD-2-Clause */
/* A function to measure probes on. */
#ifndef JITSNOOP_CALLS_X86_64_H
#define JITSNOOP_CALLS_X86_64_H

#ifdef __x86_64__
/* An entry sled and an exit sled. The kernel emulates the jump, and has to step over the ret. */
__attribute__((naked, noinline)) static void empty_function(void)
{
	__asm__("jmp 1f; .fill 9, 1, 0x90; 1: ret");
}
#else
/* `calls` refuses to run. */
#define empty_function abort
#endif

#endif
