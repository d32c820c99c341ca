// SPDX-License-Identifier: BSD-2-Clause
#include "observer/probes.h"

#include <signal.h>
#include <utlist.h>

#include "capture.skel.h"

static elf_bytes_fn object_of(const struct jit_probe *probe)
{
	return probe->object ?: capture_bpf__elf_bytes;
}

static const char *program_of(const struct jit_probe *probe)
{
	return probe->program ?: "capture";
}

struct bpf_program *probe__program(const struct jit_probe *probe, struct kernel *kernel)
{
	return kernel__uprobe_program(kernel, object_of(probe), program_of(probe), kernel->multi);
}

void probes__init(struct probes *probes, struct kernel *kernel, struct jit_binary *binary,
		  const struct stat *parsed)
{
	*probes = (struct probes){
		.kernel = kernel,
		.binary = binary,
		.guard = { binary__fd(binary), *parsed, .inotify = -1 },
	};
	pthread_mutex_init(&probes->lock, NULL);
}

static bool locate(struct jit_binary *binary, const struct jit_probe *probe, struct site *site)
{
	struct jit_symbol symbol = {};

	if (probe->symbol && jit_binary_symbol(binary, probe->symbol, &symbol))
		return false;
	site->address = symbol.address;
	site->object = object_of(probe);
	site->program = program_of(probe);
	site->config.capture = probe->capture;
	if (probe->configure && probe->configure(binary, &site->address, &site->config))
		return false;
	return !binary__code_offset(binary, site->address, &site->offset);
}

static bool same_program(const struct site *a, const struct site *b)
{
	return a->object == b->object && !strcmp(a->program, b->program);
}

/* Ids are never used again, so a late hit cannot be taken for another site's. */
static struct site *find_or_add(struct probes *probes, struct site *wanted)
{
	static uint32_t last_id = SITE_FINAL_CODE;

	vec_for_each(site, &probes->sites) {
		if (site->offset == wanted->offset && same_program(site, wanted) &&
		    !memcmp(site->config.words, wanted->config.words, sizeof(site->config)))
			return site;
	}
	wanted->id = add_shared(last_id, 1) + 1;
	if (probes->kernel && kernel__configure_site(probes->kernel, wanted->id, &wanted->config))
		probes->is_partial = true;
	return memcpy(vec_add(&probes->sites), wanted, sizeof(*wanted));
}

void probes__add(struct probes *probes, const struct jit_runtime *runtime)
{
	for (size_t i = 0; i < runtime->nr_probes; i++) {
		struct site wanted = { .config.words = {} }, *site;

		if (!locate(probes->binary, &runtime->probes[i], &wanted))
			continue;
		site = find_or_add(probes, &wanted);
		*vec_add(&site->subscribers) = (struct subscriber){ runtime, &runtime->probes[i] };
	}
}

void probes__free(struct probes *probes)
{
	probes__withdraw(probes);
	vec_for_each(site, &probes->sites) {
		if (probes->kernel)
			kernel__configure_site(probes->kernel, site->id, NULL);
		vec_free(&site->subscribers);
	}
	vec_free(&probes->sites);
}

const struct site *probes__site(const struct probes *probes, uint32_t id)
{
	vec_for_each(site, &probes->sites) {
		if (site->id == id)
			return site;
	}
	return NULL;
}

bool probes__include(const struct probes *probes, const struct jit_probe *probe)
{
	vec_for_each(site, &probes->sites) {
		vec_for_each(subscriber, &site->subscribers) {
			if (subscriber->probe == probe)
				return true;
		}
	}
	return false;
}

static struct uprobes aim(const struct probes *probes, pid_t pid, pid_t tid)
{
	return (struct uprobes){
		/* A multi link never fires once the main thread has ended. */
		.multi = probes->kernel->multi && tid == pid,
		.file_fd = binary__fd(probes->binary),
		.tid = tid,
	};
}

/* Attaches all the sites that run the same program as `first`, unless an earlier call has. */
static int link_program(struct probes *probes, const struct site *first, pid_t pid, pid_t tid,
			links_t *links)
{
	__cleanup_free uint64_t *offsets = xcalloc(probes->sites.count, sizeof(*offsets));
	__cleanup_free uint64_t *cookies = xcalloc(probes->sites.count, sizeof(*cookies));
	struct uprobes uprobes = aim(probes, pid, tid);

	uprobes.offsets = offsets;
	uprobes.cookies = cookies;
	vec_for_each(site, &probes->sites) {
		if (!same_program(site, first))
			continue;
		if (site < first)
			return 0;
		offsets[uprobes.count] = site->offset;
		cookies[uprobes.count++] = COOKIE(pid, site->id);
	}
	uprobes.program = kernel__uprobe_program(probes->kernel, first->object, first->program,
						 uprobes.multi);
	return uprobes.program ? links__attach(links, &uprobes) : -ENOTSUP;
}

void probes__preload(const struct probes *probes)
{
	bool on_main_thread = read_shared(probes->hazard) != HAZARD_BEFORE_THREADS;

	vec_for_each(site, &probes->sites) {
		if (probes->kernel)
			kernel__uprobe_program(probes->kernel, site->object, site->program,
					       probes->kernel->multi && on_main_thread);
	}
}

static int attach_locked(struct probes *probes, pid_t pid, pid_t tid, struct attachment **result)
{
	links_t links = {};
	int err = probes->stale ? -ESTALE : 0;

	/* With some probes only, a runtime might see loads and miss the moves. */
	if (probes->is_partial)
		return -E2BIG;
	if (!err && !probes->attachments)
		err = guard__set(&probes->guard);
	if (err == -ESTALE)
		write_shared(probes->stale, true);
	vec_for_each(site, &probes->sites)
		err = err ?: link_program(probes, site, pid, tid, &links);
	if (err) {
		links__close_later(&links);
		if (!probes->attachments)
			guard__drop(&probes->guard);
		return err;
	}
	if (probes->extra)
		probes->extra->link(probes->extra, pid, aim(probes, pid, tid), &links);
	*result = xcalloc(1, sizeof(**result));
	(*result)->links = links;
	DL_APPEND(probes->attachments, *result);
	write_shared(probes->attached_ns, now_ns());
	return 0;
}

int probes__attach(struct probes *probes, pid_t pid, pid_t tid, struct attachment **result)
{
	int err;

	pthread_mutex_lock(&probes->lock);
	err = attach_locked(probes, pid, tid, result);
	pthread_mutex_unlock(&probes->lock);
	return err;
}

int probes__attach_everywhere(struct probes *probes, enum hazard hazard)
{
	int err = 0;

	pthread_mutex_lock(&probes->lock);
	/* Once they are attached the process has its breakpoints, and only a copy is a reason to
	 * act. */
	if (!probes->machine_wide)
		probes->never_machine_wide |= hazard != HAZARD_NONE;
	if (!probes->machine_wide && probes->never_machine_wide)
		err = -EPERM;
	else if (!probes->machine_wide || probes->stale)
		err = attach_locked(probes, 0, 0, &probes->machine_wide);
	pthread_mutex_unlock(&probes->lock);
	return err;
}

void probes__note_copy(struct probes *probes, enum hazard hazard)
{
	pthread_mutex_lock(&probes->lock);
	probes->never_machine_wide = true;
	write_shared(probes->hazard, MAX(probes->hazard, hazard));
	if (probes->machine_wide)
		kill(getpid(), SIGIO);
	pthread_mutex_unlock(&probes->lock);
}

static void detach_locked(struct probes *probes, struct attachment *attachment, bool wait)
{
	(wait ? links__close_now : links__close_later)(&attachment->links);
	DL_DELETE(probes->attachments, attachment);
	if (!probes->attachments)
		guard__drop(&probes->guard);
	free(attachment);
}

void probes__detach(struct probes *probes, struct attachment *attachment, bool wait)
{
	pthread_mutex_lock(&probes->lock);
	detach_locked(probes, attachment, wait);
	pthread_mutex_unlock(&probes->lock);
}

void probes__withdraw(struct probes *probes)
{
	pthread_mutex_lock(&probes->lock);
	if (probes->machine_wide) {
		write_shared(probes->withdrawn_ns, now_ns());
		detach_locked(probes, take(probes->machine_wide, NULL), true);
	}
	pthread_mutex_unlock(&probes->lock);
}

bool probes__check_guard(struct probes *probes)
{
	struct attachment *attachment;
	links_t all = {};
	bool broken, unsafe;

	pthread_mutex_lock(&probes->lock);
	broken = probes->attachments && !probes->stale && !guard__holds(&probes->guard);
	if (broken) {
		write_shared(probes->stale, true);
		DL_FOREACH(probes->attachments, attachment) {
			vec_for_each(link, &attachment->links)
				*vec_add(&all) = *link;
			vec_free(&attachment->links);
		}
		links__close_now(&all);
		guard__drop(&probes->guard);
	}
	unsafe = probes->machine_wide && probes->never_machine_wide;
	pthread_mutex_unlock(&probes->lock);
	if (unsafe)
		probes__withdraw(probes);
	return broken || unsafe;
}

bool probes__are_guarded(struct probes *probes)
{
	bool guarded;

	pthread_mutex_lock(&probes->lock);
	guarded = probes->attachments && !probes->stale && guard__holds(&probes->guard);
	pthread_mutex_unlock(&probes->lock);
	return guarded;
}
