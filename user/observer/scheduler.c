// SPDX-License-Identifier: BSD-2-Clause
#include "observer/scheduler.h"

#include <sys/eventfd.h>
#include <utlist.h>

#include "observer/dispatch.h"
#include "observer/walks.h"

#define INITIAL_WORKERS 3
#define MAX_WORKERS 32
#define STUCK_NS (500 * NS_PER_MS)
/* A flood must not keep a worker from the other processes, or keep the observer from stopping. */
#define TURN_NS (20 * NS_PER_MS)
#define STOP_BACKLOG_NS (10 * NS_PER_SEC)
/* A process whose backlog is older holds back its own reach, and not that of all. */
#define MAX_SHARED_LAG_NS NS_PER_SEC
#define STOP_TIMEOUT_NS (20 * NS_PER_SEC)

/* All of it is under the scheduler's lock; `process` and `taken` are the `running` worker's. */
struct mailbox {
	struct mailbox *prev, *next; /* in the run queue */
	struct mailbox *before, *after; /* in the list of all */
	struct process *process;
	pid_t pid;
	uint32_t slot;
	bytes_t events; /* bounded by the budget that BPF keeps */
	bytes_t taken; /* earlier ones, of which those from `next_taken` on are yet to be applied */
	size_t next_taken;
	uint64_t deadline_ns;
	uint64_t reach_ns;
	struct process_stats stats;
	bool queued, running, wanted;
	bool unborn; /* until its parent's worker has reached the fork */
	bool awaited; /* for the observer to be ready */
};

struct scheduler {
	struct context *context;
	int notify_fd;

	pthread_mutex_t lock;
	pthread_cond_t work, emptied;
	struct mailbox *by_slot[MAX_SLOTS];
	struct mailbox *all;
	struct mailbox *run_queue;
	uint64_t earliest_ns;
	uint64_t last_pick_ns;
	uint64_t turns;
	size_t awaited;
	bool ending, quitting;
	pthread_t workers[MAX_WORKERS];
	size_t nr_workers;
	size_t nr_running;

	struct ended_stats ended;
};

struct scheduler *scheduler__new(struct context *context, int notify_fd)
{
	struct scheduler *scheduler = xcalloc(1, sizeof(*scheduler));

	scheduler->context = context;
	scheduler->notify_fd = notify_fd;
	scheduler->earliest_ns = NEVER;
	pthread_mutex_init(&scheduler->lock, NULL);
	pthread_cond_init(&scheduler->work, NULL);
	pthread_cond_init(&scheduler->emptied, NULL);
	return scheduler;
}

static int wait_until(struct scheduler *scheduler, pthread_cond_t *condition, uint64_t deadline_ns)
{
	uint64_t now = now_ns(), left_ns = deadline_ns - MIN(deadline_ns, now);
	struct timespec until;

	if (deadline_ns == NEVER)
		return pthread_cond_wait(condition, &scheduler->lock);
	clock_gettime(CLOCK_MONOTONIC, &until);
	left_ns += until.tv_nsec;
	until.tv_sec += (time_t)(left_ns / NS_PER_SEC);
	until.tv_nsec = (long)(left_ns % NS_PER_SEC);
	return pthread_cond_clockwait(condition, &scheduler->lock, CLOCK_MONOTONIC, &until);
}

static void give_turn(struct scheduler *scheduler, struct mailbox *box)
{
	box->wanted = true;
	if (box->queued || box->running || box->unborn)
		return;
	box->queued = true;
	DL_APPEND(scheduler->run_queue, box);
	pthread_cond_signal(&scheduler->work);
}

static struct mailbox *add_mailbox(struct scheduler *scheduler, uint32_t slot, uint64_t time_ns)
{
	struct kernel *kernel = scheduler->context->kernel;
	struct mailbox *box = xcalloc(1, sizeof(*box));

	/* Machine-wide, a process comes to our notice with the first JIT memory that it makes. */
	box->process = dispatch__new(scheduler->context, &kernel->slots[slot], time_ns,
				     kernel->control->scope != SCOPE_ALL);
	box->pid = box->process->pid;
	box->slot = slot;
	box->deadline_ns = NEVER;
	box->reach_ns = time_ns;
	DL_APPEND2(scheduler->all, box, before, after);
	return scheduler->by_slot[slot] = box;
}

struct process *scheduler__add_initial(struct scheduler *scheduler, uint32_t slot)
{
	struct mailbox *box = add_mailbox(scheduler, slot, now_ns());

	box->process->scan.takes_regions = box->awaited = true;
	scheduler->awaited++;
	give_turn(scheduler, box);
	return box->process;
}

static void account_unapplied(struct scheduler *scheduler, uint32_t slot, uint64_t size)
{
	add_shared(scheduler->context->kernel->slots[slot].consumed_bytes, size);
	add_shared(scheduler->context->kernel->control->queued_bytes, -size);
}

static void remove_mailbox(struct scheduler *scheduler, struct mailbox *box)
{
	ended_stats__add(&scheduler->ended, &box->stats);
	account_unapplied(scheduler, box->slot,
			  box->events.count + box->taken.count - box->next_taken);
	DL_DELETE2(scheduler->all, box, before, after);
	scheduler->by_slot[box->slot] = NULL;
	kernel__release_slot(scheduler->context->kernel, box->slot);
	vec_free(&box->events);
	vec_free(&box->taken);
	free(box);
	if (!scheduler->all) {
		pthread_cond_signal(&scheduler->emptied);
		eventfd_write(scheduler->notify_fd, 1);
	}
}

static void start_child(struct scheduler *scheduler, struct process *parent,
			const struct task_event *event)
{
	struct mailbox *child;

	pthread_mutex_lock(&scheduler->lock);
	child = scheduler->by_slot[event->child_slot];
	if (child && !child->unborn)
		child = NULL;
	pthread_mutex_unlock(&scheduler->lock);
	if (!child)
		return;
	dispatch__fork(parent, child->process, event);
	pthread_mutex_lock(&scheduler->lock);
	child->unborn = false;
	give_turn(scheduler, child);
	pthread_mutex_unlock(&scheduler->lock);
}

static void apply_some(struct scheduler *scheduler, struct mailbox *box)
{
	uint64_t now = now_ns(), until_ns = now + TURN_NS;
	uint64_t stop_ns = read_shared(scheduler->context->stop_ns);
	bool too_late = stop_ns && now > stop_ns + STOP_BACKLOG_NS;
	size_t first = box->next_taken;

	while (box->next_taken < box->taken.count && now_ns() < until_ns) {
		const struct event_header *event =
			(const void *)(box->taken.items + box->next_taken);

		(too_late ? dispatch__skip : dispatch__apply)(box->process, event);
		if (event->type == EVENT_FORK)
			start_child(scheduler, box->process, (const struct task_event *)event);
		box->next_taken += event->size;
	}
	add_shared(scheduler->context->kernel->control->queued_bytes, first - box->next_taken);
	if (box->next_taken == box->taken.count) {
		vec_free(&box->taken);
		box->next_taken = 0;
	}
}

/* `is_last` says that the observer is ending, and that no further event waits. */
static uint64_t take_turn(struct scheduler *scheduler, struct mailbox *box, bool is_last)
{
	struct process *process = box->process;

	apply_some(scheduler, box);
	if (!process->ended &&
	    ((is_last && !box->taken.count) || dispatch__missed_its_end(process)))
		dispatch__end(process, !process__has_exited(process));
	return process->ended ? NEVER : dispatch__settle(process);
}

/* Called with the lock held, which it gives up meanwhile. */
static void run(struct scheduler *scheduler, struct mailbox *box)
{
	struct process *process = box->process;
	bool is_last, ready, ended;
	struct process_stats stats;
	uint64_t deadline_ns;

	if (!box->taken.count)
		box->taken = take(box->events, (bytes_t){});
	is_last = scheduler->ending && !box->events.count;
	DL_DELETE(scheduler->run_queue, box);
	box->queued = box->wanted = false;
	box->running = true;
	scheduler->nr_running++;
	add_shared(scheduler->turns, !!box->taken.count || box->awaited);
	scheduler->last_pick_ns = now_ns();
	pthread_mutex_unlock(&scheduler->lock);

	deadline_ns = take_turn(scheduler, box, is_last);
	ended = process->ended;
	ready = ended || !walks__are_pending(process);
	stats = process->stats;
	if (ended)
		dispatch__free(process);

	pthread_mutex_lock(&scheduler->lock);
	box->running = false;
	scheduler->nr_running--;
	box->stats = stats;
	box->deadline_ns = deadline_ns;
	scheduler->earliest_ns = MIN(scheduler->earliest_ns, deadline_ns);
	if (ready && take(box->awaited, false) && !--scheduler->awaited)
		eventfd_write(scheduler->notify_fd, 1);
	if (ended) {
		remove_mailbox(scheduler, box);
		return;
	}
	box->reach_ns = MAX(box->reach_ns, dispatch__reach_ns(process));
	if (box->wanted || box->taken.count || box->events.count)
		give_turn(scheduler, box);
}

static void queue_due(struct scheduler *scheduler)
{
	uint64_t now = scheduler->earliest_ns == NEVER ? 0 : now_ns();
	struct mailbox *box;

	if (now < scheduler->earliest_ns)
		return;
	scheduler->earliest_ns = NEVER;
	DL_FOREACH2(scheduler->all, box, after) {
		if (box->deadline_ns <= now) {
			box->deadline_ns = NEVER;
			give_turn(scheduler, box);
		}
		scheduler->earliest_ns = MIN(scheduler->earliest_ns, box->deadline_ns);
	}
}

static void *work(void *argument)
{
	struct scheduler *scheduler = argument;

	pthread_mutex_lock(&scheduler->lock);
	while (!scheduler->quitting) {
		queue_due(scheduler);
		if (scheduler->run_queue)
			run(scheduler, scheduler->run_queue);
		else
			wait_until(scheduler, &scheduler->work, scheduler->earliest_ns);
	}
	pthread_mutex_unlock(&scheduler->lock);
	return NULL;
}

static int add_worker(struct scheduler *scheduler)
{
	int err = pthread_create(&scheduler->workers[scheduler->nr_workers], NULL, work, scheduler);

	scheduler->nr_workers += !err;
	return -err;
}

int scheduler__start(struct scheduler *scheduler)
{
	int err = 0;

	while (!err && scheduler->nr_workers < INITIAL_WORKERS)
		err = add_worker(scheduler);
	return err;
}

void scheduler__maintain(struct scheduler *scheduler)
{
	pthread_mutex_lock(&scheduler->lock);
	queue_due(scheduler);
	if (scheduler->run_queue && now_ns() - scheduler->last_pick_ns > STUCK_NS &&
	    scheduler->nr_running == scheduler->nr_workers && scheduler->nr_workers < MAX_WORKERS)
		add_worker(scheduler);
	pthread_mutex_unlock(&scheduler->lock);
}

void scheduler__begin_posting(struct scheduler *scheduler)
{
	pthread_mutex_lock(&scheduler->lock);
}

void scheduler__end_posting(struct scheduler *scheduler)
{
	pthread_mutex_unlock(&scheduler->lock);
}

static bool slot_belongs_to(const struct scheduler *scheduler, uint32_t slot, uint32_t pid)
{
	return slot < MAX_SLOTS && read_shared(scheduler->context->kernel->slots[slot].pid) == pid;
}

void scheduler__post(struct scheduler *scheduler, const struct event_header *event)
{
	const struct task_event *fork = event->type == EVENT_FORK ? (const void *)event : NULL;
	struct mailbox *box = scheduler->by_slot[event->slot];

	/* A thread of a process that has left the scope may still have been on its way here. */
	if (!slot_belongs_to(scheduler, event->slot, event->pid)) {
		account_unapplied(scheduler, event->slot, event->size);
		return;
	}
	box = box ?: add_mailbox(scheduler, event->slot, event->time_ns);
	if (fork && slot_belongs_to(scheduler, fork->child_slot, fork->child_pid) &&
	    !scheduler->by_slot[fork->child_slot])
		add_mailbox(scheduler, fork->child_slot, event->time_ns)->unborn = true;
	bytes__append(&box->events, event, event->size);
	give_turn(scheduler, box);
}

void scheduler__sweep(struct scheduler *scheduler)
{
	const struct kernel *kernel = scheduler->context->kernel;
	uint32_t used = read_shared(kernel->control->next_slot);

	pthread_mutex_lock(&scheduler->lock);
	for (uint32_t i = 0; i < MIN(used, MAX_SLOTS); i++) {
		struct mailbox *box = scheduler->by_slot[i];

		if (read_shared(kernel->slots[i].pid) && read_shared(kernel->slots[i].lost))
			give_turn(scheduler, box ?: add_mailbox(scheduler, i, now_ns()));
	}
	pthread_mutex_unlock(&scheduler->lock);
}

void scheduler__poke(struct scheduler *scheduler, uint32_t slot)
{
	pthread_mutex_lock(&scheduler->lock);
	if (scheduler->by_slot[slot])
		give_turn(scheduler, scheduler->by_slot[slot]);
	pthread_mutex_unlock(&scheduler->lock);
}

void scheduler__poke_all(struct scheduler *scheduler)
{
	struct mailbox *box;

	pthread_mutex_lock(&scheduler->lock);
	DL_FOREACH2(scheduler->all, box, after)
		give_turn(scheduler, box);
	pthread_mutex_unlock(&scheduler->lock);
}

uint64_t scheduler__turns(const struct scheduler *scheduler)
{
	return read_shared(scheduler->turns);
}

bool scheduler__is_ready(struct scheduler *scheduler)
{
	bool ready;

	pthread_mutex_lock(&scheduler->lock);
	ready = !scheduler->awaited;
	pthread_mutex_unlock(&scheduler->lock);
	return ready;
}

bool scheduler__is_empty(struct scheduler *scheduler)
{
	bool empty;

	pthread_mutex_lock(&scheduler->lock);
	empty = !scheduler->all;
	pthread_mutex_unlock(&scheduler->lock);
	return empty;
}

void scheduler__reach(struct scheduler *scheduler, struct reach *reach)
{
	uint64_t now = now_ns();
	struct mailbox *box;

	*reach = (struct reach){ now, now };
	pthread_mutex_lock(&scheduler->lock);
	DL_FOREACH2(scheduler->all, box, after) {
		if (!box->running && !box->unborn && dispatch__is_at_rest(box->process))
			box->reach_ns = now;
		reach->all_ns = MIN(reach->all_ns, box->reach_ns);
		if (box->reach_ns + MAX_SHARED_LAG_NS < now && reach->nr_behind < MAX_BEHIND)
			reach->behind[reach->nr_behind++] = box->pid;
		else
			reach->others_ns = MIN(reach->others_ns, box->reach_ns);
	}
	pthread_mutex_unlock(&scheduler->lock);
}

void scheduler__stats(struct scheduler *scheduler, struct stats *stats)
{
	struct mailbox *box;

	pthread_mutex_lock(&scheduler->lock);
	stats__init(stats, &scheduler->ended);
	stats->untracked = read_shared(scheduler->context->kernel->control->untracked);
	DL_FOREACH2(scheduler->all, box, after)
		stats__add(stats, &box->stats);
	pthread_mutex_unlock(&scheduler->lock);
}

int scheduler__stop(struct scheduler *scheduler)
{
	uint64_t deadline_ns = now_ns() + STOP_TIMEOUT_NS;
	struct mailbox *box;
	int err = 0;

	pthread_mutex_lock(&scheduler->lock);
	scheduler->ending = true;
	DL_FOREACH2(scheduler->all, box, after)
		give_turn(scheduler, box);
	while (scheduler->all && scheduler->nr_workers && !err)
		err = wait_until(scheduler, &scheduler->emptied, deadline_ns);
	scheduler->quitting = true;
	pthread_cond_broadcast(&scheduler->work);
	pthread_mutex_unlock(&scheduler->lock);
	while (!err && scheduler->nr_workers)
		pthread_join(scheduler->workers[--scheduler->nr_workers], NULL);
	return -err;
}

void scheduler__free(struct scheduler *scheduler)
{
	while (scheduler && scheduler->all) {
		dispatch__free(scheduler->all->process);
		remove_mailbox(scheduler, scheduler->all);
	}
	free(scheduler);
}
