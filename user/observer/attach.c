// SPDX-License-Identifier: BSD-2-Clause
#include "observer/attach.h"

#include "base/files.h"
#include "base/log.h"
#include "observer/module.h"

#define MAX_CHILD_FILES 8
#define MAX_ANCHOR_TRIES 8
/* musl runs the libraries' constructors only after the program has been entered. */
#define CONSTRUCTORS_NS (100 * NS_PER_MS)
#define MAX_RETRY_NS NS_PER_SEC
#define WAIT_BEFORE_WARNING_NS (5 * NS_PER_SEC)
/* Most programs end their threads just before they exit, which is not worth new links. */
#define EXIT_GRACE_NS (100 * NS_PER_MS)

enum probes_state {
	PROBES_REFUSED,
	PROBES_WAITING,
	PROBES_LIVE,
	PROBES_COPIED, /* the process runs a copy of the file's text */
};

struct probed_file {
	struct file *file;
	enum probes_state state;
	struct attachment *attachment; /* NULL if the probes are machine-wide, or not live */
	pid_t tid; /* the thread that its links are tied to */
	uint64_t since_ns; /* when they began to be missed */
	uint64_t retry_ns;
	bool is_mapped; /* and not just expected */
	bool warned;
};

/* The files that a process's children have needed, such as the JIT of a pre-fork server. */
struct child_probe_files {
	pthread_mutex_t lock;
	size_t references;
	files_t files[2]; /* without an exec, and after one */
};

struct attach {
	VEC(struct probed_file) probed;
	files_t expected; /* to probe before the process maps them */
	uint64_t unprobed_since_ns; /* when a thread that had links ended, or 0 */
	enum hazard launch_hazard;
	bool knows_launch;
	struct child_probe_files *siblings;
	struct child_probe_files *children;
};

static void child_probe_files__put(struct child_probe_files *children)
{
	if (!children || add_shared(children->references, -1) != 1)
		return;
	files__free(&children->files[false]);
	files__free(&children->files[true]);
	free(children);
}

static void child_probe_files__add(struct child_probe_files *children, bool after_exec,
				   struct file *file)
{
	pthread_mutex_lock(&children->lock);
	if (children->files[after_exec].count < MAX_CHILD_FILES)
		files__add(&children->files[after_exec], file);
	pthread_mutex_unlock(&children->lock);
}

static void child_probe_files__list(struct child_probe_files *children, bool after_exec,
				    files_t *files)
{
	pthread_mutex_lock(&children->lock);
	vec_for_each(file, &children->files[after_exec])
		files__add(files, *file);
	pthread_mutex_unlock(&children->lock);
}

static struct probed_file *find_probed(const struct process *process, const struct file *file)
{
	vec_for_each(probed, &process->attach->probed) {
		if (probed->file == file)
			return probed;
	}
	return NULL;
}

bool attach__is_live(const struct process *process, const struct file *file)
{
	const struct probed_file *probed = find_probed(process, file);

	return probed && probed->state == PROBES_LIVE;
}

bool attach__has_gap_at_fork(const struct process *process)
{
	vec_for_each(probed, &process->attach->probed) {
		if (probed->attachment || probed->state != PROBES_LIVE)
			return true;
	}
	return process->attach->expected.count;
}

static bool is_alive(pid_t tid)
{
	struct target_status status;

	return !target__status(tid, &status) && status.has_memory;
}

/* A thread besides the main one, or 0. BPF must know it before it ends, or we would never hear. */
static pid_t choose_anchor(struct process *process)
{
	pid_t tid = (pid_t)read_shared(process->slot->anchor_tid);

	for (int i = 0; i < MAX_ANCHOR_TRIES; i++) {
		if (tid != process->pid && is_alive(tid))
			return tid;
		tid = target__other_thread(process->pid);
		if (!tid)
			break;
		write_shared(process->slot->anchor_tid, tid);
	}
	return 0;
}

static enum hazard hazard_of_launch(struct process *process)
{
	if (!process->attach->knows_launch && process__target(process)->dir >= 0) {
		process->attach->launch_hazard = hazard__of_launch(&process->target);
		process->attach->knows_launch = true;
	}
	return process->attach->launch_hazard;
}

static enum hazard hazard_of(struct process *process, const struct file *file)
{
	enum hazard of_file = read_shared(file->probes.hazard),
		    of_launch = hazard_of_launch(process);

	return MAX(of_file, of_launch);
}

/*
 * Code that a runtime has compiled shows that main() is under way, whatever the stack looks like.
 */
static bool has_reached_main(struct process *process)
{
	return process->table->count || (now_ns() - process->exec_ns > CONSTRUCTORS_NS &&
					 hazard__program_is_entered(process__target(process)));
}

/*
 * The thread to tie links to, or -EAGAIN while the text may yet be copied. The links of a program
 * that copies it in main() go on another thread, so that they end before it can exec itself.
 */
static pid_t choose_thread(struct process *process, enum hazard hazard)
{
	if (hazard == HAZARD_ANY_TIME)
		return -EROFS;
	/* A preloaded library may start a thread of its own. */
	if (hazard == HAZARD_BEFORE_THREADS && hazard_of_launch(process) && !process->table->count)
		return -EAGAIN;
	if (hazard == HAZARD_BEFORE_THREADS)
		return choose_anchor(process) ?: -EAGAIN;
	if (hazard == HAZARD_BEFORE_MAIN && !has_reached_main(process))
		return -EAGAIN;
	return process->target.tid == process->pid ? process->pid : choose_anchor(process) ?: -EAGAIN;
}

static int link_file(struct process *process, struct probed_file *probed)
{
	struct probes *probes = &probed->file->probes;
	enum hazard hazard = hazard_of(process, probed->file);
	int err;

	if (process->context->kernel->control->scope == SCOPE_ALL && !probes->extra) {
		err = probes__attach_everywhere(probes, hazard);
		if (err != -EPERM)
			return err;
	}
	/* After an exec that we have yet to hear of, nothing is known of the new program. */
	if (process__is_leaving(process))
		return -ESRCH;
	if (hazard)
		probes__preload(probes);
	probed->tid = choose_thread(process, hazard);
	if (probed->tid < 0)
		return probed->tid;
	if (links__congested())
		return -EBUSY;
	return probes__attach(probes, process->pid, probed->tid, &probed->attachment);
}

static const char *explain(int err)
{
	switch (-err) {
	case E2BIG:
		return "too many places are probed already";
	case EROFS:
		return "the process may be checkpointed, and could not be restored with breakpoints";
	case EAGAIN:
		return "the program may yet copy its text, and would die of a breakpoint in the copy";
	case EEXIST:
		return "the program runs a copy of its text, as on huge pages, where no probe fires";
	case EPERM:
	case EACCES:
		if (!links__classic_are_allowed())
			return "classic uprobe links need CAP_SYS_ADMIN";
		return strerror(-err);
	default:
		return file__explain(err);
	}
}

static void warn(const struct process *process, struct probed_file *probed, int err)
{
	static bool of_backlog, of_descriptors;

	if (err == -EBUSY) {
		if (!__atomic_exchange_n(&of_backlog, true, __ATOMIC_RELAXED))
			log_warn(
				"processes come and go faster than this kernel removes uprobes; until it catches up, new ones are observed by walks alone");
	} else if (err == -EMFILE) {
		if (!__atomic_exchange_n(&of_descriptors, true, __ATOMIC_RELAXED))
			log_warn("further processes are observed by walks alone: %s", explain(err));
	} else if (!take(probed->warned, true)) {
		log_warn("PID %d (%s): cannot probe %s: %s; it is observed by walks alone",
			 process->pid, process->stats.comm, jit_binary_name(probed->file->binary),
			 explain(err));
	}
}

static void report_gap(struct process *process, const struct file *file, uint64_t since_ns,
		       uint64_t until_ns)
{
	process__report(process, since_ns,
			(struct change){ .type = CHANGE_GAP,
					 .until_ns = until_ns,
					 .label = jit_binary_name(file->binary) });
}

static void try_to_link(struct process *process, struct probed_file *probed)
{
	int err = link_file(process, probed);
	uint64_t now = now_ns(), waited_ns = now - MIN(now, probed->since_ns);

	if (!err)
		probed->state = PROBES_LIVE;
	else if (err == -EAGAIN || err == -EBUSY || err == -EMFILE)
		probed->state = PROBES_WAITING;
	else
		probed->state = PROBES_REFUSED;
	probed->retry_ns = now + MIN(MAX(waited_ns / 4, NS_PER_MS), MAX_RETRY_NS);
	if (!err || err == -ESRCH || err == -ESTALE || !probed->is_mapped ||
	    (err == -EAGAIN && waited_ns < WAIT_BEFORE_WARNING_NS))
		return;
	warn(process, probed, err);
}

static struct probed_file *find_or_add_probed(struct process *process, struct file *file)
{
	struct probed_file *probed = find_probed(process, file);

	if (probed)
		return probed;
	probed = vec_add(&process->attach->probed);
	*probed = (struct probed_file){ .file = file__get(file), .since_ns = now_ns() };
	return probed;
}

static bool has_probes(const struct process *process, const struct file *file)
{
	return process->context->kernel && !process->context->no_probes &&
	       (file->probes.sites.count || file->probes.extra);
}

void attach__file(struct process *process, struct file *file, uint64_t since_ns)
{
	struct probed_file *probed;

	if (!has_probes(process, file))
		return;
	if (since_ns && process->attach->siblings)
		child_probe_files__add(process->attach->siblings, process->exec_ns, file);
	probed = find_or_add_probed(process, file);
	probed->is_mapped |= since_ns;
	if (probed->state == PROBES_LIVE)
		return;
	probed->since_ns = since_ns ?: probed->since_ns;
	if (probed->state != PROBES_COPIED)
		try_to_link(process, probed);
	if (since_ns && probed->state != PROBES_LIVE)
		report_gap(process, file, since_ns, 0);
	else if (since_ns && read_shared(file->probes.attached_ns) > since_ns)
		report_gap(process, file, since_ns, now_ns());
}

static void detach(struct probed_file *probed, bool wait)
{
	if (probed->attachment)
		probes__detach(&probed->file->probes, take(probed->attachment, NULL), wait);
}

void attach__refuse_copied(struct process *process, struct file *file)
{
	struct probed_file *probed;
	enum hazard hazard;

	if (!has_probes(process, file))
		return;
	probed = find_or_add_probed(process, file);
	if (probed->state == PROBES_COPIED)
		return;
	hazard = hazard_of(process, file);
	/* If nothing in its launch explains the copy, the program makes it by itself. */
	probes__note_copy(&file->probes, hazard ? HAZARD_NONE : HAZARD_BEFORE_THREADS);
	if (probed->state == PROBES_LIVE && (!probed->attachment || !hazard))
		log_warn(
			"PID %d (%s) has copied the text of %s with breakpoints in it, and may die of SIGTRAP; later processes are spared",
			process->pid, process->stats.comm, jit_binary_name(file->binary));
	else if (!file->incidental)
		warn(process, probed, -EEXIST);
	detach(probed, false);
	probed->state = PROBES_COPIED;
}

void attach__expect_after_exec(struct process *process, struct file *file)
{
	if (process->context->no_probes)
		return;
	if (hazard_of(process, file))
		probes__preload(&file->probes);
	else
		files__add(&process->attach->expected, file);
}

bool attach__expected(struct process *process)
{
	if (!process->attach->expected.count)
		return false;
	vec_for_each(file, &process->attach->expected)
		attach__file(process, *file, 0);
	files__free(&process->attach->expected);
	/* A child has had its parent's modules from the start. */
	vec_for_each(module, &process->modules) {
		const struct probed_file *probed = find_probed(process, (*module)->file);

		if ((*module)->bound && probed && probed->attachment)
			report_gap(process, probed->file, process->scan.from_ns, now_ns());
	}
	return true;
}

bool attach__retry(struct process *process, uint64_t *deadline_ns)
{
	bool attached = false;

	vec_for_each(probed, &process->attach->probed) {
		if (probed->state != PROBES_WAITING)
			continue;
		if (now_ns() >= probed->retry_ns)
			try_to_link(process, probed);
		if (probed->state == PROBES_WAITING)
			*deadline_ns = MIN(*deadline_ns, probed->retry_ns);
		if (probed->state != PROBES_LIVE)
			continue;
		report_gap(process, probed->file, probed->since_ns, now_ns());
		attached = true;
	}
	return attached;
}

void attach__fork(struct process *parent, struct process *child)
{
	struct child_probe_files *children = parent->attach->children;

	if (!children) {
		children = parent->attach->children = xcalloc(1, sizeof(*children));
		pthread_mutex_init(&children->lock, NULL);
		children->references = 1;
	}
	add_shared(children->references, 1);
	child->attach->siblings = children;
	/* A server may overwrite its environment, to set its title. */
	child->attach->knows_launch = parent->attach->knows_launch;
	child->attach->launch_hazard = parent->attach->launch_hazard;
	vec_for_each(probed, &parent->attach->probed) {
		if (probed->state == PROBES_COPIED)
			find_or_add_probed(child, probed->file)->state = PROBES_COPIED;
	}
	vec_for_each(module, &parent->modules) {
		if ((*module)->bound)
			files__add(&child->attach->expected, (*module)->file);
	}
	child_probe_files__list(children, false, &child->attach->expected);
}

/* The exec has ended every other thread. The main one's links stay, if they are still safe. */
void attach__exec(struct process *process)
{
	__cleanup(files__free) files_t likely = {};
	size_t kept = 0;

	process->attach->knows_launch = false;
	process->attach->launch_hazard = HAZARD_NONE;
	process->attach->unprobed_since_ns = 0;
	vec_for_each(probed, &process->attach->probed) {
		bool is_linked = probed->attachment && probed->tid == process->pid;

		if (is_linked && !hazard_of(process, probed->file)) {
			process->attach->probed.items[kept++] = *probed;
			continue;
		}
		/* Links that stood in for the main thread's go on firing if their thread made the
		 * exec. */
		detach(probed, is_linked || !read_shared(probed->file->probes.hazard));
		file__put(probed->file);
	}
	process->attach->probed.count = kept;
	files__free(&process->attach->expected);
	if (process->attach->siblings)
		child_probe_files__list(process->attach->siblings, true, &likely);
	vec_for_each(file, &likely)
		attach__expect_after_exec(process, *file);
}

void attach__end_thread(struct process *process, pid_t tid, uint64_t time_ns)
{
	vec_for_each(probed, &process->attach->probed) {
		if (probed->attachment && probed->tid == tid && !process->attach->unprobed_since_ns)
			process->attach->unprobed_since_ns = time_ns;
	}
}

uint64_t attach__replace_dead(struct process *process, uint64_t *deadline_ns)
{
	uint64_t since_ns = process->attach->unprobed_since_ns;

	vec_for_each(probed, &process->attach->probed) {
		uint64_t withdrawn_ns = read_shared(probed->file->probes.withdrawn_ns);

		if (probed->state == PROBES_LIVE && !probed->attachment && withdrawn_ns)
			since_ns = MIN(since_ns ?: NEVER, withdrawn_ns);
	}
	if (!since_ns)
		return 0;
	if (process__target(process)->tid == process->pid && now_ns() < since_ns + EXIT_GRACE_NS) {
		*deadline_ns = MIN(*deadline_ns, since_ns + EXIT_GRACE_NS);
		return 0;
	}
	/* The old links may still fire, so they go first, or each hit would come twice. */
	vec_for_each(probed, &process->attach->probed) {
		if (probed->state != PROBES_LIVE)
			continue;
		detach(probed, true);
		probed->state = PROBES_WAITING;
		probed->since_ns = probed->retry_ns = since_ns;
	}
	process->attach->unprobed_since_ns = 0;
	return since_ns;
}

uint64_t attach__unprobed_since_ns(const struct process *process)
{
	return process->attach->unprobed_since_ns;
}

const struct file *attach__nth_file(const struct process *process, size_t index)
{
	return index < process->attach->probed.count ? process->attach->probed.items[index].file
						     : NULL;
}

void attach__init(struct process *process)
{
	process->attach = xcalloc(1, sizeof(*process->attach));
}

void attach__free(struct process *process)
{
	vec_for_each(probed, &process->attach->probed) {
		detach(probed, false);
		file__put(probed->file);
	}
	vec_free(&process->attach->probed);
	files__free(&process->attach->expected);
	child_probe_files__put(process->attach->siblings);
	child_probe_files__put(process->attach->children);
	free(process->attach);
}
