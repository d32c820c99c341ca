// SPDX-License-Identifier: BSD-2-Clause
#include "reports/profile.h"

#define MINUTE_MS 60000ULL
#define HOUR_MS (60 * MINUTE_MS)
/* Past this many counts, the buckets get wider to save memory. */
#define MANY_COUNTS (1U << 20)

uint32_t profile__add_thread(struct profile *profile, const struct thread *thread)
{
	static const struct thread any;

	return id_table__add(&profile->table.threads, profile->keeps_threads ? thread : &any);
}

static void add_count(struct profile *profile, const struct stack_count *count)
{
	struct stack_count key = { count->stack, count->thread, count->side, count->bucket };
	uint32_t id =
		id_table__add_by_key(&profile->counts, &key, offsetof(struct stack_count, samples));

	profile->counts.items[id].samples += count->samples;
	profile->counts.items[id].weight += count->weight;
}

/* Each width is a multiple of those before it. */
static uint64_t next_width_ns(uint64_t width_ns)
{
	static const uint64_t widths_ms[] = {
		10,	 20,	      100,	   200,		  1000,		  2000,
		10000,	 20000,	      MINUTE_MS,   2 * MINUTE_MS, 10 * MINUTE_MS, 20 * MINUTE_MS,
		HOUR_MS, 2 * HOUR_MS, 6 * HOUR_MS, 24 * HOUR_MS,
	};

	for (size_t i = 0; i < ARRAY_SIZE(widths_ms); i++) {
		if (widths_ms[i] * NS_PER_MS > width_ns)
			return widths_ms[i] * NS_PER_MS;
	}
	return 2 * width_ns;
}

static void widen_buckets(struct profile *profile)
{
	typeof(profile->counts) narrow = take(profile->counts, (typeof(narrow)){});
	uint64_t narrow_ns = take(profile->bucket_ns, next_width_ns(profile->bucket_ns));

	vec_for_each(count, &narrow) {
		count->bucket = count->bucket * narrow_ns / profile->bucket_ns;
		add_count(profile, count);
	}
	id_table__free(&narrow);
}

static uint64_t count_buckets(const struct profile *profile)
{
	const struct side_totals *side = &profile->sides[SIDE_CURRENT];

	return side->last_ns / profile->bucket_ns - side->first_ns / profile->bucket_ns + 1;
}

static void fit_buckets(struct profile *profile)
{
	while (!profile->bucket_ns || count_buckets(profile) > PROFILE_MAX_BUCKETS)
		widen_buckets(profile);
	if (profile->counts.count > MAX(MANY_COUNTS, 2 * profile->coarsened_counts)) {
		widen_buckets(profile);
		profile->coarsened_counts = profile->counts.count;
	}
}

void profile__count(struct profile *profile, enum side side, uint32_t stack, uint32_t thread,
		    uint64_t time_ns, uint64_t weight)
{
	struct stack_count count = { stack, thread, side, .samples = 1, .weight = weight };
	struct side_totals *totals = &profile->sides[side];

	profile->periods_differ |= profile->counts.count && weight != profile->period;
	profile->period = profile->counts.count ? MIN(profile->period, weight) : weight;
	totals->first_ns = totals->samples++ ? MIN(totals->first_ns, time_ns) : time_ns;
	totals->last_ns = MAX(totals->last_ns, time_ns);
	totals->weight += weight;
	if (profile->keeps_times && side == SIDE_CURRENT) {
		fit_buckets(profile);
		count.bucket = time_ns / profile->bucket_ns;
	}
	add_count(profile, &count);
}

void profile__add_activity(struct profile *profile, struct jit_activity activity, uint64_t time_ns)
{
	struct jit_activity key = { time_ns / profile->bucket_ns, activity.pid };
	uint32_t id = id_table__add_by_key(&profile->activity, &key,
					   offsetof(struct jit_activity, compilations));

	profile->activity.items[id].compilations += activity.compilations;
	profile->activity.items[id].deopts += activity.deopts;
}

void profile__clear(struct profile *profile)
{
	id_table__free(&profile->activity);
	stack_table__free(&profile->table);
	id_table__free(&profile->counts);
	*profile = (struct profile){ profile->keeps_lines, profile->keeps_threads,
				     profile->keeps_times, profile->shows_lines,
				     profile->unit,	   profile->tick_weight };
}

char *profile__label(const struct profile *profile, const char *name,
		     const struct location *location)
{
	if (!profile->shows_lines || !location->line)
		return xstrdup(name);
	return xasprintf("%s (%s:%u)", name, location->file, location->line);
}

const char *thread__label(const struct thread *thread)
{
	if (thread->name && *thread->name)
		return thread->name;
	return thread->pid ? "[unknown]" : "swapper";
}
