// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/support.h"

#include <sys/utsname.h>

#include "base/log.h"

#define VERSION_CODE(major, minor, patch) \
	((uint64_t)(major) << 32 | (uint64_t)(minor) << 16 | (patch))
#define DEBIAN_MARK " Debian "

/* The first releases with commit d319f344561d, "mm: Fix copy_from_user_nofault()". */
#define FIXED_6_1 VERSION_CODE(6, 1, 36)
#define FIXED_6_3 VERSION_CODE(6, 3, 10)

static uint64_t parse_version(const char *text)
{
	uint64_t code = 0;

	for (int i = 0; i < 3; i++) {
		char *end;

		code = code << 16 | (uint16_t)strtoul(text, &end, 10);
		text = *end == '.' ? end + 1 : "";
	}
	return code;
}

/* Debian's release hides the patch level, as in 6.1.0-9-amd64, and its version has it. */
bool kernel__can_deadlock(const char *release, const char *version)
{
	const char *debian = strstr(version, DEBIAN_MARK);
	uint64_t code = parse_version(debian ? debian + strlen(DEBIAN_MARK) : release);

	return (code >= VERSION_CODE(5, 19, 0) && code < FIXED_6_1) ||
	       (code >= VERSION_CODE(6, 2, 0) && code < FIXED_6_3);
}

bool kernel__may_copy_stacks(void)
{
	struct utsname system;

	uname(&system);
	return !kernel__can_deadlock(system.release, system.version);
}

int kernel__check_for_sampling(void)
{
	struct utsname system;

	uname(&system);
	if (kernel__may_copy_stacks())
		return 0;
	return log_error(
		-ENOTSUP,
		"Linux %s can deadlock when BPF copies a stack; use --sampler perf, or upgrade to 6.1.36, 6.3.10 or later",
		system.release);
}
