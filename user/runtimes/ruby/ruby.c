// SPDX-License-Identifier: BSD-2-Clause
/* Ruby 3.3 to 4.0: its interpreter's calls, and YJIT's code. */
#include "runtimes/ruby/ruby.h"
#include "runtimes/spelling.h"

#define VERSION_SYMBOL "ruby_api_version"
#define ADD_BLOCK "_ZN4yjit4core17add_block_version17h*"

enum {
	ON_BLOCK,
	ON_UNUSED,
	NR_PROBES
};

enum {
	FIELD_BOUNDS,
	FIELD_ISEQ,
	FIELD_BODY,
};

static const struct ruby_layout layouts[] = {
	{ 3, 3, .body_payload = 0x148, .block_iseq = 64, .block_start = 76, .last_operator = 169,
	  .singleton_flag = 1 << 12, .singleton_object = 0x80 },
	{ 3, 4, .body_payload = 0x150, .block_iseq = 32, .block_start = 80, .last_operator = 170,
	  .singleton_flag = 1 << 13, .singleton_object = 0x80 },
	{ 4, 0, .body_payload = 0x150, .block_iseq = 32, .block_start = 80, .last_operator = 171,
	  .singleton_flag = 1 << 13, .singleton_object = 0x88 },
};

static const struct ruby_layout *find_layout(struct jit_binary *binary, int version[2])
{
	struct jit_symbol symbol;

	if (jit_binary_symbol(binary, VERSION_SYMBOL, &symbol) ||
	    jit_binary_read(binary, symbol.address, version, 2 * sizeof(*version)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].major == version[0] && layouts[i].minor == version[1])
			return &layouts[i];
	}
	return NULL;
}

/* The function's first argument is a new block, whose code is complete. */
static int configure_block(struct jit_binary *binary, uint64_t *address, void *config)
{
	const struct ruby_layout *layout = find_layout(binary, (int[2]){});
	struct jit_field *fields = ((struct jit_capture *)config)->fields;

	if (!layout)
		return -ENOTSUP;
	fields[FIELD_BOUNDS] =
		(struct jit_field){ JIT_FIELD_VALUE,
				    { JIT_ARG1, 1, .offsets = { layout->block_start } } };
	fields[FIELD_ISEQ] =
		(struct jit_field){ JIT_FIELD_VALUE,
				    { JIT_ARG1, 1, .offsets = { layout->block_iseq } } };
	fields[FIELD_BODY] = (struct jit_field){
		JIT_FIELD_VALUE, { JIT_ARG1, 2, .offsets = { layout->block_iseq, RUBY_ISEQ_BODY } }
	};
	return 0;
}

static const struct jit_probe probes[NR_PROBES] = {
	[ON_BLOCK] = { ADD_BLOCK, .configure = configure_block },
	/* It is given the start and the size of pages that YJIT's collector has freed. */
	[ON_UNUSED] = { "rb_yjit_mark_unused" },
};

static enum jit_detection ruby_detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, VERSION_SYMBOL, NULL) ? JIT_ABSENT : JIT_INCIDENTAL;
}

static void describe(struct jit *jit, const struct ruby *ruby)
{
	const char *blocks = "no YJIT code so far";

	if (ruby->is_misfit)
		blocks = "YJIT's code has an unknown layout, and gets region labels";
	else if (ruby->region && jit_binary_symbol(ruby->module->binary, ADD_BLOCK, NULL))
		blocks = "it is stripped, so YJIT's code by repeated walks only";
	else if (ruby->region)
		blocks = "YJIT's code, earlier and new";
	jit_describe(jit, "Ruby %d.%d in %s: interpreted calls with lines; %s", ruby->layout->major,
		     ruby->layout->minor, jit_binary_name(ruby->module->binary), blocks);
}

static int ruby_bind(struct jit *jit, const struct jit_module *module)
{
	int version[2] = {};
	const struct ruby_layout *layout = find_layout(module->binary, version);
	struct ruby *ruby;

	if (jit->state)
		return 0;
	if (!layout) {
		jit_warn(
			jit,
			"the layout of Ruby %d.%d is unknown, so its calls have no names and its code gets region labels; 3.3, 3.4 and 4.0 are known",
			version[0], version[1]);
		jit_describe(jit, "Ruby %d.%d: unknown layout, so region labels only", version[0],
			     version[1]);
		return -ENOTSUP;
	}
	ruby = jit->state = xcalloc(1, sizeof(*ruby));
	*ruby = (struct ruby){ module, layout };
	if (!jit_binary_section(module->binary, ".text", &ruby->text))
		ruby->text.address += module->bias;
	jit->relies_on_probes = true;
	describe(jit, ruby);
	return 0;
}

static int ruby_walk(struct jit *jit)
{
	struct ruby *ruby = jit->state;
	int result = 0;

	ruby__follow_calls(jit, ruby);
	ruby->unseen_since_ns = jit->last_walk_ns ? ruby->unseen_since_ns : 0;
	if (!ruby->is_misfit && yjit__find_region(jit, ruby))
		result = yjit__walk(jit, ruby);
	else if (!ruby->is_misfit && take(ruby->has_code, false))
		result = -EAGAIN;
	if (result == -EPROTO) {
		ruby->is_misfit = true;
		jit_warn(
			jit,
			"YJIT's blocks have an unknown layout in this build, so its code gets region labels");
	}
	if (result != -EAGAIN)
		ruby->unseen_since_ns = 0;
	describe(jit, ruby);
	return result;
}

static void walk_soon(struct jit *jit, struct ruby *ruby)
{
	ruby->has_code = true;
	ruby->unseen_since_ns = ruby->unseen_since_ns ?: jit_event_time(jit);
	jit_request_walk(jit);
}

static void ruby_executable(struct jit *jit, uint64_t start, uint64_t size)
{
	struct ruby *ruby = jit->state;

	if (!ruby->is_misfit && (!ruby->region || !jit_is_attached(jit, &probes[ON_BLOCK])))
		walk_soon(jit, ruby);
}

static int ruby_decode(struct jit *jit, const struct jit_hit *hit)
{
	struct yjit_block block = { hit->values[FIELD_BOUNDS], hit->values[FIELD_BOUNDS] >> 32,
				    hit->values[FIELD_BODY] };
	struct ruby *ruby = jit->state;

	if (hit->probe == &probes[ON_UNUSED]) {
		jit_unload(jit, hit->args[0], (uint32_t)hit->args[1]);
		return 0;
	}
	if (ruby->is_misfit || hit->failed)
		return ruby->is_misfit ? 0 : -EFAULT;
	if (!yjit__find_region(jit, ruby)) {
		walk_soon(jit, ruby);
		return 0;
	}
	reader__renew(&ruby->reader, jit, hit->time_ns);
	/* The iseq has been freed or moved since, or else the block is not laid out as expected. */
	if (ruby__body(&ruby->reader, hit->values[FIELD_ISEQ]) != block.body) {
		block.body = 0;
		walk_soon(jit, ruby);
	}
	yjit__load_new(jit, ruby, &block);
	return 0;
}

static void ruby_free(struct jit *jit)
{
	struct ruby *ruby = jit->state;

	reader__free(&ruby->reader);
	free(ruby);
}

static void strip_tier(char *name)
{
	if (starts_with(name, YJIT_PREFIX) && strchr(name, '@'))
		memmove(name, name + strlen(YJIT_PREFIX), strlen(name) - strlen(YJIT_PREFIX) + 1);
}

static void ruby_stable_name(char *name)
{
	strip_tier(name);
	spelling__cut_number(name, ':');
}

const struct jit_runtime ruby_runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = RUBY_RUNTIME,
	.probes = probes,
	.nr_probes = NR_PROBES,
	.detect = ruby_detect,
	.bind = ruby_bind,
	.walk = ruby_walk,
	.decode = ruby_decode,
	.executable = ruby_executable,
	.free = ruby_free,
	.stacks.stable_name = ruby_stable_name,
};

const struct jit_frames ruby_frames = {
	.version = JIT_FRAMES_VERSION,
	.read = ruby__read_frames,
	.strip_tier = strip_tier,
};
