// SPDX-License-Identifier: BSD-2-Clause
#include "perf/timebase.h"

#include "base/log.h"
#include "base/search.h"

/* Two boots are told apart by when they began. This allows for steps of the wall clock. */
#define MAX_WALL_DIFFERENCE_NS (20 * (int64_t)NS_PER_SEC)

static int find_clock(clockid_t id)
{
	for (int i = 0; i < NR_CLOCKS; i++) {
		if (clock_names[i].id == id)
			return i;
	}
	return -1;
}

static clockid_t clock_of(const struct perf_event_attr *attr)
{
	return attr->use_clockid ? attr->clockid : CLOCK_PERF;
}

/* The newest boot that agrees with what perf stored of the wall clock, if it did. */
static const char *choose_boot(const struct history *history, const struct perf_data *data,
			       int clock)
{
	int wall = find_clock(CLOCK_REALTIME);

	for (size_t i = history->clocks.count; i--;) {
		const struct clock_reading *reading = &history->clocks.items[i].reading;
		uint64_t ours = (uint64_t)reading->offsets_ns[wall] -
				(clock < 0 ? 0 : reading->offsets_ns[clock]);
		int64_t difference = (int64_t)(ours - (data->wall_ns - data->clock_ns));

		/* In a time namespace, perf's note of the clocks is not on the samples' clock. */
		if (!data->wall_ns || reading->known[find_clock(CLOCK_LOCAL)] ||
		    (difference < MAX_WALL_DIFFERENCE_NS && difference > -MAX_WALL_DIFFERENCE_NS))
			return history->clocks.items[i].segment->boot_id;
	}
	return NULL;
}

static int check_events(const struct perf_data *data, const char *path)
{
	const uint64_t needed = PERF_SAMPLE_TIME | PERF_SAMPLE_TID;

	vec_for_each(attr, &data->attrs) {
		if ((attr->sample_type & needed) != needed || !attr->sample_id_all)
			return log_error(
				-EINVAL,
				"the samples of %s have no times; record with `perf record -T`",
				path);
		if (clock_of(attr) != clock_of(data->attrs.items))
			return log_error(
				-EINVAL,
				"the events of %s use different clocks; record with `perf record -k mono`",
				path);
	}
	return 0;
}

static void describe_boot(struct timebase *timebase, const struct history *history)
{
	int wall = find_clock(CLOCK_REALTIME);
	char this_boot[BOOT_ID_LENGTH + 1];

	boot_id__read(this_boot);
	timebase->is_this_boot = *this_boot && !strcmp(this_boot, timebase->boot_id);
	timebase->from_ns = NEVER;
	timebase->arch = arch;
	vec_for_each(segment, &history->segments) {
		if (strcmp((*segment)->boot_id, timebase->boot_id) != 0)
			continue;
		timebase->arch = (*segment)->arch ?: timebase->arch;
		timebase->from_ns = MIN(timebase->from_ns, (*segment)->from_ns);
		timebase->to_ns = MAX(timebase->to_ns, (*segment)->to_ns);
	}
	vec_for_each(clock, &history->clocks) {
		if (strcmp(clock->segment->boot_id, timebase->boot_id) != 0)
			continue;
		timebase->wall_offset_ns = clock->reading.offsets_ns[wall];
		timebase->ended_wall_ns = clock->reading.time_ns + timebase->wall_offset_ns;
	}
}

int timebase__open(struct timebase *timebase, const struct history *history,
		   const struct perf_data *data, const char *path)
{
	clockid_t id = clock_of(data->attrs.items);
	int clock = find_clock(id), err = check_events(data, path);

	*timebase = (struct timebase){ .boot_id = choose_boot(history, data, clock) };
	if (err)
		return err;
	if (!timebase->boot_id)
		return log_error(
			-EINVAL,
			"%s is from another boot or machine than the recording; run `jitsnoop record` and `perf record` together",
			path);
	describe_boot(timebase, history);
	if (id == CLOCK_MONOTONIC)
		return 0;
	vec_for_each(each, &history->clocks) {
		uint64_t time_ns = each->reading.time_ns;

		if (clock >= 0 && each->reading.known[clock] &&
		    !strcmp(each->segment->boot_id, timebase->boot_id))
			*vec_add(&timebase->pairs) =
				(struct clock_pair){ time_ns,
						     time_ns + each->reading.offsets_ns[clock] };
	}
	if (!timebase->pairs.count)
		return log_error(
			-EINVAL,
			"the recording has no offsets for the clock of %s; record with `perf record -k mono`",
			path);
	return 0;
}

/* The clocks drift, so the offset is interpolated between the two nearest pairs. */
static uint64_t convert(const struct timebase *timebase, uint64_t time_ns, bool to_ours)
{
	const struct clock_pair *pairs = timebase->pairs.items;
	size_t before = vec_count_leading(pair, &timebase->pairs,
					  (to_ours ? pair->theirs_ns : pair->ours_ns) <= time_ns);
	uint64_t from[2], to[2];
	double share = 0;

	if (!timebase->pairs.count)
		return time_ns;
	for (size_t i = 0; i < 2; i++) {
		const struct clock_pair *pair =
			&pairs[MIN(MAX(before + i, 1), timebase->pairs.count) - 1];

		from[i] = to_ours ? pair->theirs_ns : pair->ours_ns;
		to[i] = to_ours ? pair->ours_ns : pair->theirs_ns;
	}
	if (from[0] <= time_ns && time_ns < from[1])
		share = (double)(time_ns - from[0]) / (double)(from[1] - from[0]);
	return time_ns - from[0] + to[0] +
	       (int64_t)(share * (double)(int64_t)(to[1] - from[1] - (to[0] - from[0])));
}

uint64_t timebase__to_ours(const struct timebase *timebase, uint64_t time_ns)
{
	return convert(timebase, time_ns, true);
}

uint64_t timebase__to_theirs(const struct timebase *timebase, uint64_t time_ns)
{
	return convert(timebase, time_ns, false);
}
