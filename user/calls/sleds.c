// SPDX-License-Identifier: BSD-2-Clause
#include "calls/sleds.h"

#include "base/log.h"
#include "calls.skel.h"
#include "calls/sled_file.h"
#include "observer/attach.h"
#include "observer/process.h"

#define MAX_SLEDS 200000
/* The kernel takes this long to remove a classic link, and removes one at a time. */
#define CLASSIC_DETACH_SECONDS 0.11
#define MAX_CLASSIC_LINKS 32

/* A binary outlives the catalog's memory of it, so that its functions keep their numbers. */
struct probed_binary {
	struct extra_probes extra;
	struct sleds *owner;
	struct stat parsed;
	struct sled_file file;
	uint32_t first_function;
	uint8_t *gaps; /* a bit for each PID in which it was, for some time, not probed */
};

struct sleds {
	struct calls *calls;
	pthread_mutex_t lock;
	VEC(struct probed_binary *) binaries;
	VEC(struct sled_function) functions;
	size_t nr_sleds;
	pids_t classic; /* the process of each classic link */
	bool warned_of_classic;
	bool warned_of_patch;
};

struct sleds *sleds__new(struct calls *calls)
{
	struct sleds *sleds = xcalloc(1, sizeof(*sleds));

	sleds->calls = calls;
	pthread_mutex_init(&sleds->lock, NULL);
	return sleds;
}

void sleds__free(struct sleds *sleds)
{
	if (!sleds)
		return;
	vec_for_each(binary, &sleds->binaries) {
		sled_file__free(&(*binary)->file);
		free((*binary)->gaps);
		free(*binary);
	}
	vec_free(&sleds->binaries);
	vec_free(&sleds->functions);
	vec_free(&sleds->classic);
	free(sleds);
}

static bool reserve_classic(struct sleds *sleds, const struct sled_file *file, pid_t pid)
{
	size_t wanted = sleds->classic.count + file->sleds.count;

	if (wanted <= MAX_CLASSIC_LINKS) {
		while (sleds->classic.count < wanted)
			*vec_add(&sleds->classic) = pid;
		return true;
	}
	if (!take(sleds->warned_of_classic, true))
		calls__refuse(
			sleds->calls,
			"PID %d: %s is not probed: without uprobe_multi links, %zu sleds would take %.0f s to detach, and the limit is %d; use a narrower -f, or --count-only",
			pid, file->name, wanted, (double)wanted * CLASSIC_DETACH_SECONDS,
			MAX_CLASSIC_LINKS);
	return false;
}

/* Removing a uprobe puts back the file's first byte, which would wreck a patched sled. */
static bool may_link(const struct probed_binary *binary, pid_t pid, bool multi)
{
	const struct sled_file *file = &binary->file;
	struct sleds *sleds = binary->owner;
	bool patched = sled_file__is_patched(file, pid), allowed;

	pthread_mutex_lock(&sleds->lock);
	if (patched && !take(sleds->warned_of_patch, true))
		calls__refuse(
			sleds->calls,
			"PID %d: %s is not probed: XRay's own runtime patches its sleds; run it without XRAY_OPTIONS",
			pid, file->name);
	allowed = !patched && (multi || reserve_classic(sleds, file, pid));
	if (allowed && read_shared(sleds->calls->started))
		setbit(binary->gaps, pid % PID_LIMIT);
	pthread_mutex_unlock(&sleds->lock);
	return allowed;
}

static void link_sleds(struct extra_probes *extra, pid_t pid, struct uprobes uprobes,
		       links_t *links)
{
	const struct probed_binary *binary = container_of(extra, struct probed_binary, extra);
	const struct sled_file *file = &binary->file;
	struct calls *calls = binary->owner->calls;
	__cleanup_free uint64_t *offsets = xcalloc(file->sleds.count, sizeof(*offsets));
	__cleanup_free uint64_t *cookies = xcalloc(file->sleds.count, sizeof(*cookies));
	uint64_t began_ns = now_ns();
	int err;

	if (!may_link(binary, pid, uprobes.multi))
		return;
	vec_for_each(chosen, &file->sleds) {
		uint32_t function = binary->first_function + chosen->function;

		offsets[uprobes.count] = chosen->offset;
		cookies[uprobes.count++] = COOKIE(pid, SLED_SITE(function, chosen->sled.kind));
	}
	uprobes.offsets = offsets;
	uprobes.cookies = cookies;
	uprobes.program =
		uprobes.multi ? calls->bpf->progs.sled_multi : calls->bpf->progs.sled_classic;
	err = links__attach(links, &uprobes);
	if (!err)
		log_debug("PID %d: attached to %zu sleds of %s in %.1f ms", pid, uprobes.count,
			  file->name, (double)(now_ns() - began_ns) / NS_PER_MS);
	else if (err != -ESRCH)
		calls__refuse(calls, "PID %d: cannot probe the sleds of %s: %s", pid, file->name,
			      strerror(-err));
}

static struct probed_binary *find_binary(const struct sleds *sleds, const struct stat *st)
{
	vec_for_each(binary, &sleds->binaries) {
		const struct stat *known = &(*binary)->parsed;

		if (known->st_dev == st->st_dev && known->st_ino == st->st_ino &&
		    !memcmp(&known->st_ctim, &st->st_ctim, sizeof(st->st_ctim)))
			return *binary;
	}
	return NULL;
}

/* Takes over the file. */
static struct probed_binary *add_binary(struct sleds *sleds, const struct stat *st,
					struct sled_file *file)
{
	struct probed_binary *binary;

	if (sleds->nr_sleds + file->sleds.count > MAX_SLEDS) {
		calls__refuse(sleds->calls,
			      "%s is not probed: over %d sleds match; use a narrower -f",
			      file->name, MAX_SLEDS);
		return NULL;
	}
	binary = *vec_add(&sleds->binaries) = xcalloc(1, sizeof(*binary));
	*binary = (struct probed_binary){ .extra.link = link_sleds,
					  .owner = sleds,
					  .parsed = *st,
					  .file = take(*file, (struct sled_file){}),
					  .first_function = sleds->functions.count,
					  .gaps = xcalloc(PID_LIMIT / NBBY, 1) };
	vec_for_each(function, &binary->file.functions)
		*vec_add(&sleds->functions) =
			(struct sled_function){ function->name, binary->file.name, function->id };
	sleds->nr_sleds += binary->file.sleds.count;
	write_shared(sleds->calls->sleds_matched, true);
	return binary;
}

static const char *explain(int err)
{
	if (err == -ENOTSUP)
		return "its XRay sled table is of another version than clang 11 to 19 write";
	return err == -E2BIG ? "its XRay sled table is too large"
			     : "its XRay sled table does not fit its code";
}

struct extra_probes *sleds__choose(struct sleds *sleds, const struct probes *probes)
{
	const struct calls_options *options = sleds->calls->options;
	__cleanup(sled_file__free) struct sled_file file;
	int err = sled_file__read(&file, probes->binary, &options->patterns, options->count_only);
	struct probed_binary *binary;

	if (err == -ENOENT)
		return NULL;
	write_shared(sleds->calls->saw_sleds, true);
	if (err)
		calls__refuse(sleds->calls, "%s is not probed: %s", file.name, explain(err));
	if (err || !file.sleds.count)
		return NULL;
	pthread_mutex_lock(&sleds->lock);
	binary = find_binary(sleds, &probes->guard.parsed);
	if (!binary)
		binary = add_binary(sleds, &probes->guard.parsed, &file);
	pthread_mutex_unlock(&sleds->lock);
	return binary ? &binary->extra : NULL;
}

/* A patch overwrites the probe. */
static void check_patch(struct sleds *sleds, const struct extra_probes *extra, pid_t pid)
{
	const struct probed_binary *binary = container_of(extra, struct probed_binary, extra);
	const struct sled_file *file = &binary->file;

	if (!sled_file__is_patched(file, pid))
		return;
	pthread_mutex_lock(&sleds->lock);
	setbit(binary->gaps, pid % PID_LIMIT);
	if (!take(sleds->warned_of_patch, true))
		log_warn(
			"PID %d has patched the sleds of %s itself; its calls since then are missing",
			pid, file->name);
	pthread_mutex_unlock(&sleds->lock);
}

void sleds__end_process(struct sleds *sleds, const struct process *process, bool alive)
{
	const struct file *file;

	for (size_t i = 0; alive && (file = attach__nth_file(process, i)); i++) {
		if (file->probes.extra)
			check_patch(sleds, file->probes.extra, process->pid);
	}
	pthread_mutex_lock(&sleds->lock);
	for (size_t i = sleds->classic.count; i--;) {
		if (sleds->classic.items[i] == process->pid)
			sleds->classic.items[i] = sleds->classic.items[--sleds->classic.count];
	}
	pthread_mutex_unlock(&sleds->lock);
}

struct sled_function sleds__function(struct sleds *sleds, uint32_t number)
{
	struct sled_function function;

	pthread_mutex_lock(&sleds->lock);
	function = sleds->functions.items[number];
	pthread_mutex_unlock(&sleds->lock);
	return function;
}

bool sleds__had_gap(struct sleds *sleds, const struct call_key *call)
{
	bool found = false;

	pthread_mutex_lock(&sleds->lock);
	vec_for_each(binary, &sleds->binaries) {
		if (call->function - (*binary)->first_function < (*binary)->file.functions.count)
			found = isset((*binary)->gaps, call->pid % PID_LIMIT);
	}
	pthread_mutex_unlock(&sleds->lock);
	return found;
}

void sleds__count(struct sleds *sleds, size_t *nr_functions, size_t *nr_sleds)
{
	pthread_mutex_lock(&sleds->lock);
	*nr_functions = sleds->functions.count;
	*nr_sleds = sleds->nr_sleds;
	pthread_mutex_unlock(&sleds->lock);
}
