// SPDX-License-Identifier: BSD-2-Clause
/*
 * A libtraceevent plugin that puts JIT names, from a recording, beside the addresses of page-fault
 * and mprotect tracepoints. perf has its own copy of libtraceevent and exports only a part of it,
 * so this is not linked with the library, and uses few of its functions.
 */
#include <traceevent/event-parse.h>

#include "address_book.h"
#include "recording/layout.h"

#define EXPORTED __attribute__((visibility("default")))

static const struct tracepoint {
	const char *system;
	const char *name;
	const char *fields[2];
} tracepoints[] = {
	{ "exceptions", "page_fault_user", { "address", "ip" } },
	{ "exceptions", "page_fault_kernel", { "address" } },
	{ "syscalls", "sys_enter_mprotect", { "start" } },
	{ "syscalls", "sys_enter_pkey_mprotect", { "start" } },
};

static struct address_book *book;
static bool tried_to_open;

/* Every perf command loads its plugins, and few have a use for the recording. */
static void open_book(void)
{
	const char *folder = getenv("JITSNOOP_DIR");

	if (!take(tried_to_open, true) && (folder || !access(DEFAULT_RECORDING, F_OK)))
		address_book__open(folder ?: DEFAULT_RECORDING, &book);
}

/* perf gives a plugin no time, and trace-cmd does not tell it which clock its times are of. */
static uint64_t time_of(const struct tep_record *record)
{
	const char *clock = getenv("JITSNOOP_CLOCK");

	return record->ts && clock && !strcmp(clock, "mono") ? record->ts : NEVER;
}

static bool read_field(struct tep_event *event, const struct tep_record *record, const char *name,
		       unsigned long long *value)
{
	struct tep_format_field *field = tep_find_any_field(event, name);

	return field && field->offset + field->size <= record->size &&
	       !tep_read_number_field(field, record->data, value);
}

/* Returning 1 has the usual text follow. */
static int print_names(struct trace_seq *out, struct tep_record *record, struct tep_event *event,
		       void *context)
{
	const struct tracepoint *tracepoint = context;
	unsigned long long tid, address;

	open_book();
	if (!book || !read_field(event, record, "common_pid", &tid))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint->fields) && tracepoint->fields[i]; i++) {
		__cleanup_free char *text = NULL;

		if (read_field(event, record, tracepoint->fields[i], &address))
			text = address_book__describe(book, (pid_t)tid, address, time_of(record));
		if (text)
			trace_seq_printf(out, "jit_%s=<%s> ", tracepoint->fields[i], text);
	}
	return 1;
}

EXPORTED int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		tep_register_event_handler(tep, -1, tracepoints[i].system, tracepoints[i].name,
					   print_names, (void *)&tracepoints[i]);
	return 0;
}

EXPORTED int TEP_PLUGIN_UNLOADER(struct tep_handle *tep)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		tep_unregister_event_handler(tep, -1, tracepoints[i].system, tracepoints[i].name,
					     print_names, (void *)&tracepoints[i]);
	address_book__free(take(book, NULL));
	tried_to_open = false;
	return 0;
}
