// SPDX-License-Identifier: BSD-2-Clause
/*
 * The recording's own dumps will not do for `perf inject`: they cannot end a name, a PID may have
 * several, and their times may be on another clock than the samples'. So one is made from the
 * overlay.
 */

#include "base/files.h"
#include "base/log.h"
#include "perf/routes.h"
#include "recording/layout.h"

/* Inject heeds a marker only from its time on; time 0 would also drop perf's own first mappings. */
#define MARKER_TIME_NS 1

static int write_layer(const struct route *route, struct life_index *life,
		       const struct layer *layer, uint64_t index, FILE *out)
{
	struct jitdump_load load = { .code = { layer->start, layer->end - layer->start,
					       layer->label } };
	int err = layer->function ? life_index__read(life, layer->function, &load) : 0;
	__cleanup_free void *zeros = NULL;
	__cleanup_vec bytes_t records = {};

	if (err)
		return err;
	/* Most versions of perf reject a load without its bytes. */
	if (!load.code.bytes)
		load.code.bytes = zeros = xcalloc(load.code.size, 1);
	load.code.inlining = NULL;
	load.pid = load.tid = life->replay.life->pid;
	load.index = index;
	load.code.time_ns = route__time(route, life->replay.life, layer);
	jitdump__put_load(&records, &load);
	fwrite(records.items, records.count, 1, out);
	return 0;
}

int route__write_marker(const struct route *route, const struct life_overlay *lives, size_t count)
{
	pid_t pid = lives->life->replay.life->pid;
	__cleanup_free char *path =
		xasprintf("%s/" MARKER_FOLDER "/" DUMP_FILE, route->companion->path, pid);
	__cleanup_close int dir = companion__open_folder(route->companion, MARKER_FOLDER);
	__cleanup_new_file struct new_file file = {};
	__cleanup_vec bytes_t header = {};
	int err = dir < 0 ? dir : new_file__open(&file, dir, basename(path));
	uint64_t index = 0;

	if (err)
		return log_error(err, "cannot write %s: %s", path, file__explain(err));
	jitdump__put_header(&header, pid, MARKER_TIME_NS);
	fwrite(header.items, header.count, 1, file.stream);
	for (const struct life_overlay *overlaid = lives; overlaid < lives + count; overlaid++) {
		vec_for_each(layer, &overlaid->overlay.layers)
			err = err
				      ?: write_layer(route, overlaid->life, layer, ++index,
						     file.stream);
		replay__rest(&overlaid->life->replay);
	}
	if (err)
		return err;
	err = new_file__commit(&file);
	if (err)
		return log_error(err, "cannot write %s: %s", path, file__explain(err));
	perf_record__write_mapping(
		route->data, route->out,
		&(struct perf_mapping){
			.pid = pid, .size = PAGE_BYTES, .time_ns = MARKER_TIME_NS, .path = path });
	return 0;
}
