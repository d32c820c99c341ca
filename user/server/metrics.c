// SPDX-License-Identifier: BSD-2-Clause
#include "server/metrics.h"

#include <sys/stat.h>

#include "base/files.h"
#include "recording/layout.h"

#define MAX_STATS_BYTES (16U << 20)

struct exposition {
	const struct server_metrics *metrics;
	const struct profiles *profiles;
	int stats; /* or negative */
	struct stat st;
};

/* Whoever can write in the folder must not have us serve another file by a link. */
static int open_stats(const char *recording, struct stat *st)
{
	__cleanup_free char *path = xasprintf("%s/" STATS_PROM_FILE, recording);
	__cleanup_close int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return handle < 0 || fstat(handle, st) ? -errno : file__reopen(handle);
}

/* The recorder replaces the file, and never changes it. */
static void copy_stats(const struct exposition *exposition, FILE *out)
{
	char block[BUFSIZ];
	ssize_t size;

	for (off_t left = exposition->st.st_size;
	     left && (size = read(exposition->stats, block, MIN((off_t)sizeof(block), left))) > 0;
	     left -= size)
		fwrite(block, 1, size, out);
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP jitsnoop_serve_%s %s\n# TYPE jitsnoop_serve_%s %s\n", name, help, name,
		type);
}

static void write_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	describe(out, name, type, help);
	fprintf(out, "jitsnoop_serve_%s %" PRIu64 "\n", name, value);
}

static void write_metrics(const void *context, FILE *out)
{
	const struct exposition *exposition = context;
	const struct server_metrics *metrics = exposition->metrics;

	if (exposition->stats >= 0)
		copy_stats(exposition, out);
	write_single(out, "stats_timestamp_seconds", "gauge",
		     "When the recorder last wrote its counters, or 0 if none can be read.",
		     exposition->stats >= 0 ? exposition->st.st_mtime : 0);
	write_single(out, "scrapes", "gauge", "Scrapes of a profile that are under way.",
		     read_shared(exposition->profiles->nr_scrapes));
	write_single(out, "cut_connections_total", "counter",
		     "Connections that were closed for being too slow.",
		     read_shared(metrics->cut_connections));
	describe(out, "replies_total", "counter", "Replies, by their HTTP status.");
	for (unsigned int status = 0; status < NR_STATUSES; status++) {
		uint64_t count = read_shared(metrics->replies[status]);

		if (count || status == MHD_HTTP_OK)
			fprintf(out, "jitsnoop_serve_replies_total{code=\"%u\"} %" PRIu64 "\n",
				status, count);
	}
}

/* The counters of several recordings would repeat each other's series, so only the first has its.
 */
void metrics__serve(const struct server_metrics *metrics, const struct profiles *profiles,
		    struct request *request)
{
	struct exposition exposition = { metrics, profiles };

	exposition.stats = open_stats(profiles->recordings.items[0], &exposition.st);
	if (exposition.stats >= 0 && exposition.st.st_size > MAX_STATS_BYTES)
		request__refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR,
				"the recording's " STATS_PROM_FILE " is larger than %u MiB",
				MAX_STATS_BYTES >> 20);
	else
		request__reply(request, "text/plain; version=0.0.4; charset=utf-8", write_metrics,
			       &exposition);
	close_pointer(&exposition.stats);
}
