// SPDX-License-Identifier: BSD-2-Clause
#include "observer/attach.h"

#include "base/log.h"

#define MAX_BROOD_FILES 8
#define MAX_ANCHOR_TRIES 8

/* The files that a process's children have needed, such as the JIT of a pre-fork server. */
struct brood {
	pthread_mutex_t lock;
	size_t references;
	files_t files;
};

static void brood__put(struct brood *brood)
{
	if (!brood || add_shared(brood->references, -1) != 1)
		return;
	files__free(&brood->files);
	free(brood);
}

static void brood__add(struct brood *brood, struct file *file)
{
	pthread_mutex_lock(&brood->lock);
	if (brood->files.count < MAX_BROOD_FILES)
		files__add(&brood->files, file);
	pthread_mutex_unlock(&brood->lock);
}

static struct probed_file *find_probed(const struct process *process, const struct file *file)
{
	vec_for_each(probed, &process->probed) {
		if (probed->file == file)
			return probed;
	}
	return NULL;
}

bool attach__is_live(const struct process *process, const struct file *file)
{
	const struct probed_file *probed = find_probed(process, file);

	return probed && probed->live;
}

/* BPF must know the anchor before it ends, or we would never hear of that. */
static pid_t choose_anchor(struct process *process)
{
	struct target_status status;

	for (int i = 0; i < MAX_ANCHOR_TRIES; i++) {
		const struct target *target = process__target(process);
		pid_t tid = target->dir < 0 ? process->pid : target->tid;

		write_shared(process->slot->anchor_tid, tid);
		if (tid == process->pid || (!target__status(tid, &status) && status.has_memory))
			return tid;
		target__close(&process->target);
	}
	return process->pid;
}

static int link_file(struct process *process, struct probed_file *probed)
{
	struct probes *probes = &probed->file->probes;
	static bool warned;

	if (process->context->kernel->control->scope == SCOPE_ALL && !probes->extra)
		return probes__attach_everywhere(probes);
	if (read_shared(process->slot->exited))
		return -ESRCH;
	if (links__congested()) {
		if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
			log_warn(
				"processes come and go faster than this kernel removes uprobes; until it catches up, new ones are observed by walks alone");
		return -EBUSY;
	}
	return probes__attach(probes, process->pid, choose_anchor(process), &probed->attachment);
}

static void report_gap(struct process *process, const struct file *file, uint64_t since_ns,
		       uint64_t until_ns)
{
	process__report(process, &(struct change){ .type = CHANGE_GAP,
						   .time_ns = since_ns,
						   .until_ns = until_ns,
						   .label = jit_binary_name(file->binary) });
}

void attach__file(struct process *process, struct file *file, uint64_t since_ns)
{
	struct probed_file *probed = find_probed(process, file);
	const char *name = jit_binary_name(file->binary);
	int err;

	if (!process->context->kernel || (!file->probes.sites.count && !file->probes.extra))
		return;
	if (since_ns && process->siblings)
		brood__add(process->siblings, file);
	if (probed && probed->live)
		return;
	if (!probed) {
		probed = vec_add(&process->probed);
		probed->file = file__get(file);
	}
	err = link_file(process, probed);
	probed->live = !err;
	if (err && err != -ESRCH && err != -EBUSY && err != -ESTALE && since_ns)
		log_warn("PID %d (%s): cannot probe %s: %s; it is observed by walks alone",
			 process->pid, process->stats.comm, name,
			 err == -E2BIG ? "too many places are probed already" : strerror(-err));
	if (since_ns && (err || read_shared(file->probes.attached_ns) > since_ns))
		report_gap(process, file, since_ns, err ? 0 : now_ns());
}

static void update_probed(struct process *process)
{
	const runtimes_t *runtimes = &process->context->runtimes;

	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		instance->jit.probed = false;
		for (size_t i = 0; i < runtimes->count; i++) {
			vec_for_each(module, &process->modules)
				instance->jit.probed |= runtimes->items[i] == instance->runtime &&
							(*module)->file->detections[i] &&
							attach__is_live(process, (*module)->file);
		}
	}
}

void attach__expected(struct process *process)
{
	if (!process->expected.count)
		return;
	vec_for_each(file, &process->expected)
		attach__file(process, *file, 0);
	files__free(&process->expected);
	/* A child has had its parent's modules from the start. */
	vec_for_each(module, &process->modules) {
		if ((*module)->bound && (*module)->file->probes.sites.count &&
		    process->context->kernel->control->scope != SCOPE_ALL)
			report_gap(process, (*module)->file, process->scan_from_ns, now_ns());
	}
	update_probed(process);
}

void attach__fork(struct process *parent, struct process *child)
{
	struct brood *brood = parent->children;

	if (!brood) {
		brood = parent->children = xcalloc(1, sizeof(*brood));
		pthread_mutex_init(&brood->lock, NULL);
		brood->references = 1;
	}
	add_shared(brood->references, 1);
	child->siblings = brood;
	vec_for_each(module, &parent->modules) {
		if ((*module)->bound)
			files__add(&child->expected, (*module)->file);
	}
	pthread_mutex_lock(&brood->lock);
	vec_for_each(file, &brood->files)
		files__add(&child->expected, *file);
	pthread_mutex_unlock(&brood->lock);
}

static void detach_all(struct process *process, bool wait)
{
	vec_for_each(probed, &process->probed) {
		if (probed->attachment)
			probes__detach(&probed->file->probes, probed->attachment, wait);
		file__put(probed->file);
	}
	vec_free(&process->probed);
}

/* The old links may still fire, so they go first, or each hit would come twice. */
void attach__move_anchor(struct process *process)
{
	if (!process->probed.count || process->context->kernel->control->scope == SCOPE_ALL) {
		choose_anchor(process);
		return;
	}
	vec_for_each(probed, &process->probed)
		files__add(&process->expected, probed->file);
	detach_all(process, true);
	process__lose(process, process->time_ns, 0);
}

void attach__free(struct process *process)
{
	detach_all(process, false);
	files__free(&process->expected);
	brood__put(process->siblings);
	brood__put(process->children);
}
