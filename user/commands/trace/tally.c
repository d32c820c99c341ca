// SPDX-License-Identifier: BSD-2-Clause
#include "commands/trace/tally.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/spool.h"

#define MAX_TALLY_BYTES (128U << 20)

struct tallied {
	UT_hash_handle hh;
	uint64_t compiles;
	uint64_t code_bytes;
	pid_t pid; /* the key runs from here to the end of the name */
	char name[];
};

void tally__add(struct tally *tally, pid_t pid, const struct function *function)
{
	size_t length = strlen(function->name), size = sizeof(struct tallied) + length + 1;
	__cleanup_free struct tallied *fresh = xcalloc(1, size);
	struct tallied *entry;

	fresh->pid = pid;
	memcpy(fresh->name, function->name, length + 1);
	pthread_mutex_lock(&tally->lock);
	HASH_FIND(hh, tally->functions, &fresh->pid, sizeof(pid) + length, entry);
	if (!entry && tally->bytes < MAX_TALLY_BYTES) {
		entry = take(fresh, NULL);
		HASH_ADD_KEYPTR(hh, tally->functions, &entry->pid, sizeof(pid) + length, entry);
		tally->bytes += size;
	}
	if (entry) {
		entry->compiles++;
		entry->code_bytes += range__size(&function->range);
	} else {
		tally->uncounted++;
	}
	pthread_mutex_unlock(&tally->lock);
}

static int most_compiled_first(const struct tallied *a, const struct tallied *b)
{
	int order = COMPARE(b->compiles, a->compiles) ?: COMPARE(b->code_bytes, a->code_bytes);

	return order ?: COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static char *format_json(const struct tallied *entry)
{
	__cleanup_json json_object *line = json_object_new_object();

	json__add_number(line, "pid", entry->pid);
	json__add_string(line, "name", entry->name);
	json__add_number(line, "compiles", entry->compiles);
	json__add_number(line, "bytes", entry->code_bytes);
	return xasprintf("%s\n", json__line(line));
}

static char *format_text(const struct tallied *entry)
{
	return xasprintf("%8" PRIu64 " %10" PRIu64 " %7d  %s\n", entry->compiles, entry->code_bytes,
			 entry->pid, entry->name);
}

void tally__print(struct tally *tally, size_t limit, bool json)
{
	HASH_SORT(tally->functions, most_compiled_first);
	if (!json)
		spool__write("COMPILES      BYTES     PID  NAME\n");
	for (struct tallied *entry = tally->functions; entry && limit--; entry = entry->hh.next) {
		__cleanup_free char *line = json ? format_json(entry) : format_text(entry);

		spool__write(line);
	}
	if (tally->uncounted)
		log_warn(
			"%" PRIu64
			" compiles are not in the summary, which holds %u MiB of names; narrow it with -f",
			tally->uncounted, MAX_TALLY_BYTES >> 20);
}

void tally__free(struct tally *tally)
{
	hash_free(tally->functions, free);
}
