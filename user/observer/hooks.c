// SPDX-License-Identifier: BSD-2-Clause
#include "observer/hooks.h"

#include <bpf/bpf.h>

#include "base/log.h"

/* Without it libbpf would make its kprobes in tracefs, where they outlive a kill. */
#define KPROBE_EVENTS "/sys/bus/event_source/devices/kprobe"

struct hooked_call {
	const char *function;
	bool has_return;
};

static const struct {
	const char *name, *cost;
	const char *sections[2]; /* how those of its programs begin: for entries, and for returns */
} kinds[NR_HOOK_KINDS] = {
	[HOOKS_FEXIT] = { "fexit",
			  "only the calls that map memory are slower",
			  { "fentry/", "fexit/" } },
	[HOOKS_KRETPROBE] = { "kretprobe",
			      "only the calls that map memory are slower",
			      { "kprobe", "kretprobe" } },
	[HOOKS_TRACEPOINT] = { "tracepoint",
			       "every system call on the machine is slower, a null one by about a third",
			       { "tp_btf/sys_enter", "tp_btf/sys_exit" } },
};

const char *hook_kind__name(enum hook_kind kind)
{
	return kinds[kind].name;
}

const char *hook_kind__cost(enum hook_kind kind)
{
	return kinds[kind].cost;
}

int hook_kinds__allowed(enum hook_kind *first, enum hook_kind *last)
{
	const char *wanted = getenv(HOOKS_VARIABLE);

	*first = HOOKS_FEXIT;
	*last = HOOKS_TRACEPOINT;
	if (!wanted || !*wanted)
		return 0;
	for (*last = *first; *first < NR_HOOK_KINDS; *last = ++*first) {
		if (!strcmp(wanted, kinds[*first].name))
			return 0;
	}
	return log_error(-EINVAL, HOOKS_VARIABLE " takes fexit, kretprobe or tracepoint, not '%s'",
			 wanted);
}

static bool is_for(const struct bpf_program *program, enum hook_kind kind, bool returns)
{
	return starts_with(bpf_program__section_name(program), kinds[kind].sections[returns]);
}

static bool is_of(const struct bpf_program *program, enum hook_kind kind)
{
	return is_for(program, kind, false) || is_for(program, kind, true);
}

static void note_call(struct hooks *hooks, const struct bpf_program *program)
{
	const char *function = strchr(bpf_program__section_name(program), '/') + 1;
	struct hooked_call *found = NULL;

	vec_for_each(call, &hooks->calls) {
		if (!strcmp(call->function, function))
			found = call;
	}
	found = found ?: vec_add(&hooks->calls);
	found->function = function;
	found->has_return |= is_for(program, HOOKS_FEXIT, true);
}

int hooks__select(struct hooks *hooks, struct bpf_object *object, enum hook_kind kind)
{
	struct bpf_program *program;

	*hooks = (struct hooks){ kind, object };
	bpf_object__for_each_program(program, object) {
		if (is_of(program, HOOKS_FEXIT) && bpf_program__autoload(program))
			note_call(hooks, program);
		for (enum hook_kind each = 0; each < NR_HOOK_KINDS; each++) {
			if (!is_of(program, each))
				continue;
			bpf_program__set_autoattach(program, false);
			if (each != kind)
				bpf_program__set_autoload(program, false);
		}
	}
	return kind == HOOKS_KRETPROBE && access(KPROBE_EVENTS, F_OK) ? -ENOENT : 0;
}

static int keep(struct hooks *hooks, struct bpf_link *link)
{
	if (!link)
		return -errno;
	*vec_add(&hooks->links) = link;
	return 0;
}

static int attach_program(struct hooks *hooks, const struct bpf_program *program)
{
	bool returns = is_for(program, hooks->kind, true);
	int err = 0;

	if (hooks->kind != HOOKS_KRETPROBE)
		return keep(hooks, bpf_program__attach(program));
	vec_for_each(call, &hooks->calls) {
		if (!err && (!returns || call->has_return))
			err = keep(hooks,
				   bpf_program__attach_kprobe(program, returns, call->function));
	}
	return err;
}

#define for_each_hook(program, hooks)                          \
	bpf_object__for_each_program(program, (hooks)->object) \
		if (is_of(program, (hooks)->kind) && bpf_program__autoload(program))

int hooks__attach(struct hooks *hooks)
{
	struct bpf_program *program;
	int err = 0;

	for_each_hook(program, hooks)
		err = err ?: attach_program(hooks, program);
	return err;
}

uint64_t hooks__skipped_runs(const struct hooks *hooks)
{
	struct bpf_program *program;
	uint64_t total = 0;

	for_each_hook(program, hooks) {
		struct bpf_prog_info info = {};

		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){ sizeof(info) });
		total += info.recursion_misses;
	}
	return total;
}

void hooks__detach(struct hooks *hooks)
{
	vec_for_each(link, &hooks->links)
		bpf_link__destroy(*link);
	vec_free(&hooks->links);
	vec_free(&hooks->calls);
}
