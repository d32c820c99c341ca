/* SPDX-License-Identifier: BSD-2-Clause */
/* cmocka, with the headers that it wants first. */
#ifndef JITSNOOP_UNIT_H
#define JITSNOOP_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
