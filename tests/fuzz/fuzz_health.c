// SPDX-License-Identifier: BSD-2-Clause
/* A recording's health.jsonl, up to the findings that are printed from it. */
#include "base/files.h"
#include "health/print.h"
#include "recording/layout.h"

static char folder[] = "/tmp/fuzz-health-XXXXXX";

static void remove_folder(void)
{
	file__remove_tree(folder);
}

static void write_file(const char *name, const void *data, size_t size)
{
	__cleanup_free char *path = xasprintf("%s/%s", folder, name);
	__cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (file__write(fd, data, size))
		abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	if (!mkdtemp(folder))
		abort();
	write_file(TIMELINE_FILE, "", 0);
	return atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(checkup__free) struct checkup checkup = {};
	struct selection selection = { { (const char *[]){ folder }, 1 } };

	write_file(HEALTH_FILE, data, size);
	if (checkup__run(&checkup, &selection))
		abort();
	checkup__print(&checkup, stderr);
	checkup__print_json(&checkup, stderr);
	for (const struct vitals *vitals = checkup.processes; vitals; vitals = vitals->hh.next) {
		vec_for_each(site, &vitals->sites)
			printf("%s: %s\n", site->name, site->key.reason);
	}
	return 0;
}
