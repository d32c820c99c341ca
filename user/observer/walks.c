// SPDX-License-Identifier: BSD-2-Clause
#include "observer/walks.h"

#include "observer/code.h"
#include "observer/instance.h"
#include "observer/module.h"
#include "observer/rest.h"

#define MIN_REST_NS (10 * NS_PER_MS)
#define REPAIR_REST_NS (100 * NS_PER_MS)
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define MAX_RETRY_DOUBLINGS 8
#define RETRIES_BEFORE_WARNING 30
/* How often a runtime is walked in place of its probes: while the process runs, and otherwise. */
#define BUSY_POLL_NS (50 * NS_PER_MS)
#define IDLE_POLL_NS NS_PER_SEC
/* The CPU time of another process lags by up to a tick. */
#define MAX_TICK_NS (20 * NS_PER_MS)
/* A merge that waits longer than this is behind a flood. */
#define MAX_MERGE_WAIT_NS NS_PER_SEC

void walks__request_repair(struct process *process)
{
	rounds__prompt(&process->rounds);
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		instance->first_walk_from_ns = 0;
		instance->rested_ns =
			MAX(instance->rested_ns, instance->jit.last_walk_ns + REPAIR_REST_NS);
		instance->jit.last_walk_ns = 0;
		instance__request_walk(instance);
	}
}

void walks__request_catch_up(struct process *process)
{
	vec_for_each(each, &process->instances) {
		struct instance *instance = *each;

		instance->first_walk_from_ns =
			instance->first_walk_from_ns ?: instance->jit.last_walk_ns;
		instance__request_walk(instance);
	}
}

static void poll_later(struct instance *instance, uint64_t now)
{
	uint64_t cpu_ns = target__cpu_ns(instance->process->pid);
	bool has_run = cpu_ns - take(instance->walked_cpu_ns, cpu_ns) > BUSY_POLL_NS / 10;

	instance->walk_at_ns =
		MAX(instance->rested_ns, now + (has_run ? BUSY_POLL_NS : IDLE_POLL_NS));
}

static void after_failed_walk(struct instance *instance, int err)
{
	if (err == -EAGAIN) {
		instance->walk_at_ns = now_ns() + (FIRST_RETRY_NS << MIN(instance->walk_retries,
									 MAX_RETRY_DOUBLINGS));
		instance->walk_at_ns = MAX(instance->walk_at_ns, instance->rested_ns - MIN_REST_NS);
		if (++instance->walk_retries == RETRIES_BEFORE_WARNING)
			jit_warn(&instance->jit,
				 "its earlier code still cannot be read; trying on");
	} else if (err != -ESRCH && err != -ECANCELED && !instance->warned.count) {
		jit_warn(&instance->jit, "cannot read its earlier code: %s", strerror(-err));
	}
}

static int walk(struct instance *instance)
{
	struct process *process = instance->process;
	bool polled = instance->audit.is_walking || instance__lacks_probes(instance);
	uint64_t from_ns = instance->first_walk_from_ns ?: polled ? instance->jit.last_walk_ns : 0;
	uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID), began_ns, ended_ns;
	bool is_first = !instance->audit.walk_cost_ns;
	int result;

	code__begin_walk(process, polled);
	began_ns = now_ns();
	instance->found_from_ns = from_ns ? MAX(from_ns, code__last_retired_ns(process)) : began_ns;
	instance->walk_at_ns = NEVER;
	instance->walk_error = 0;
	instance->is_walking = true;
	result = instance->runtime->walk(instance__at(instance, began_ns));
	instance->is_walking = false;
	ended_ns = now_ns();
	/* By the wall clock, a busy machine would put the next walk off for seconds. */
	cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

	/* A walk that could not read to its end may look complete to the runtime. */
	result = instance->walk_error ?: result;
	if (result == JIT_WALK_COMPLETE)
		code__complete_walk(process, instance->runtime->name);
	instance->audit.walk_cost_ns = cpu_ns;
	instance->rested_ns = ended_ns + MAX(MIN_REST_NS, rest_after_walk_ns(cpu_ns, is_first));
	if (instance->walk_at_ns != NEVER)
		instance->walk_at_ns = instance->rested_ns;
	if (result != -EAGAIN) {
		instance->first_walk_from_ns = 0;
		instance->jit.last_walk_ns = began_ns;
	}
	if (result < 0)
		after_failed_walk(instance, result);
	else if (instance__lacks_probes(instance) && instance->walk_at_ns == NEVER)
		poll_later(instance, ended_ns);
	return result;
}

/* What it does not find loses its name, whatever the walk's result. So it has to look at all. */
static void walk_in_round(struct instance *instance)
{
	bool is_first;

	if (instance->walks_partly)
		instance->jit.last_walk_ns = 0;
	is_first = !instance->jit.last_walk_ns;
	if (!walk(instance) && !is_first) {
		instance->walks_partly = true;
		instance->jit.last_walk_ns = 0;
		walk(instance);
	}
	instance->walk_at_ns = NEVER;
}

static void judge(struct instance *instance)
{
	struct process *process = instance->process;

	if (!audit__judge(&instance->audit, instance->runtime->name, code__staged(process),
			  process->table))
		return;
	jit_warn(
		&instance->jit,
		"walks keep finding code that no probe has told of, as when a probed function is inlined; it is now walked repeatedly, and short-lived code is missed");
	instance->walk_at_ns = instance->rested_ns;
}

void walks__merge(struct process *process)
{
	if (code__merge_is_sound(process)) {
		vec_for_each(instance, &process->instances)
			judge(*instance);
	}
	code__finish_merge(process);
}

static void end_walks(struct process *process)
{
	if (!code__staged(process))
		return;
	vec_for_each(module, &process->modules)
		binary__trim((*module)->public.binary);
	code__set_barrier(process);
	if (code__merge_is_due(process))
		walks__merge(process);
}

static void run_walks(struct process *process)
{
	uint64_t now = now_ns();

	vec_for_each(runtime, &process->context->runtimes) {
		struct instance *instance = instance__find(process, *runtime);

		if (instance && instance->walk_at_ns <= now)
			walk(instance);
	}
	end_walks(process);
}

static void run_round(struct process *process)
{
	uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	code__begin_walk(process, true);
	vec_for_each(runtime, &process->context->runtimes) {
		struct instance *instance = instance__find(process, *runtime);

		if (instance && instance__can_walk(instance))
			walk_in_round(instance);
		code__complete_walk(process, (*runtime)->name);
	}
	end_walks(process);
	rounds__end(&process->rounds, process->stats.loads + process->stats.unloads,
		    kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

/* A runtime that has just been bound asks for its first walk, and the observer for a last one. */
static uint64_t run_round_if_due(struct process *process)
{
	uint64_t now = now_ns(), asked_ns = NEVER;
	bool can_walk = process->table->count;
	enum round_need need;

	vec_for_each(instance, &process->instances) {
		can_walk |= instance__can_walk(*instance);
		asked_ns = MIN(asked_ns, (*instance)->walk_at_ns);
	}
	if (!can_walk) {
		process->confirmed_ns = NEVER;
		return NEVER;
	}
	if (asked_ns != NEVER && asked_ns > now)
		return asked_ns;
	if (asked_ns <= now || process->confirmed_ns < read_shared(process->context->last_round_ns))
		rounds__demand(&process->rounds);
	need = rounds__need(&process->rounds, process->pid, now);
	if (need == ROUND_NEEDLESS)
		process->confirmed_ns = MAX(process->confirmed_ns, now - MAX_TICK_NS);
	else if (need == ROUND_DUE)
		run_round(process);
	return code__staged(process) ? NEVER : process->rounds.due_ns;
}

static uint64_t run_tick(struct instance *instance)
{
	uint64_t now = now_ns();

	if (instance->failed || !instance->runtime->tick || !instance->jit.tick_ms) {
		instance->tick_at_ns = 0;
		return NEVER;
	}
	if (instance->tick_at_ns && instance->tick_at_ns <= now)
		instance->runtime->tick(instance__at(instance, now));
	if (instance->tick_at_ns <= now)
		instance->tick_at_ns = NEVER;
	if (instance->jit.tick_ms)
		instance->tick_at_ns =
			MIN(instance->tick_at_ns, now + instance->jit.tick_ms * NS_PER_MS);
	return instance->tick_at_ns;
}

/* A runtime that follows the memory calls finds its code by walks in any case. */
static uint64_t run_audit(struct instance *instance)
{
	const struct jit_runtime *runtime = instance->runtime;

	if (!instance->jit.probed || !instance->listed || instance->failed || !runtime->walk ||
	    (runtime->executable && !instance->jit.relies_on_probes) ||
	    audit__has_failed(&instance->audit) || instance->walk_at_ns != NEVER ||
	    code__staged(instance->process))
		return NEVER;
	if (audit__wants_walk(&instance->audit, instance->process->pid, now_ns()))
		instance__request_walk(instance);
	return instance->audit.due_ns;
}

uint64_t walks__run_due(struct process *process)
{
	uint64_t deadline = NEVER;

	vec_for_each(instance, &process->instances) {
		uint64_t next_tick = run_tick(*instance);

		deadline = MIN(deadline, next_tick);
	}
	if (process->context->no_probes) {
		uint64_t next_round = code__staged(process) ? NEVER : run_round_if_due(process);

		return MIN(deadline, next_round);
	}
	if (!code__staged(process))
		run_walks(process);
	/* An open merge waits for events, which bring the next turn. */
	vec_for_each(instance, &process->instances) {
		uint64_t next_audit = run_audit(*instance);

		if (!code__staged(process))
			deadline = MIN(MIN(deadline, next_audit), (*instance)->walk_at_ns);
	}
	return deadline;
}

bool walks__are_pending(const struct process *process)
{
	vec_for_each(each, &process->instances) {
		const struct instance *instance = *each;

		if (instance->walk_at_ns != NEVER && !instance->rested_ns)
			return true;
	}
	return code__staged(process) && !process->stats.lost &&
	       now_ns() - code__barrier_ns(process) < MAX_MERGE_WAIT_NS;
}

bool walks__are_expected(const struct process *process)
{
	vec_for_each(slot, &process->instances) {
		const struct instance *instance = *slot;

		if (!instance->failed && (instance->walk_at_ns != NEVER || instance->jit.tick_ms))
			return true;
	}
	return code__staged(process);
}
