/* SPDX-License-Identifier: BSD-2-Clause */
/* What a Method in the target is called, and where its source is. */
#ifndef JITSNOOP_HOTSPOT_NAMES_H
#define JITSNOOP_HOTSPOT_NAMES_H

#include "runtimes/hotspot/layout.h"

/* As in the JVM's own perf map: "int java.lang.String.indexOf(int, int)". NULL if unreadable. */
char *method__name(const struct layout *layout, struct reader *reader, uint64_t method);
/* With the package as its folder: "java/lang/String.java". NULL if the class does not say. */
char *method__file(const struct layout *layout, struct reader *reader, uint64_t method);
/* Drops the numbers and addresses of the classes that the JVM makes as it runs. */
void method__make_name_stable(char *name);

#endif
