// SPDX-License-Identifier: BSD-2-Clause
/*
 * An example plugin, for the JIT in tests/workloads/tinyvm.c. Build and install it with
 *
 *   cc -shared -fPIC $(pkg-config --cflags jitsnoop) tinyvm.c -o tinyvm.so
 *   sudo install -m 644 tinyvm.so $(pkg-config --variable=plugindir jitsnoop)
 */
#include <errno.h>
#include <jitsnoop/plugin.h>

#define MAX_METHODS 1000000

/* The JIT keeps a list of these, headed by tinyvm_methods. */
struct method {
	uint64_t next, code, name;
	uint32_t size;
};

enum {
	COMPILED,
	RELEASED,
	BAILED_OUT
};

static const struct jit_probe probes[] = {
	/* tinyvm_compiled(void *code, uint32_t size, const char *name) */
	[COMPILED] = { .symbol = "tinyvm_compiled",
		       .capture.fields = { { JIT_FIELD_STRING, { JIT_ARG3 } },
					   { JIT_FIELD_BUFFER,
					     { JIT_ARG1 },
					     { JIT_ARG2, .width = 4 } } } },
	/* tinyvm_released(void *code) */
	[RELEASED] = { .symbol = "tinyvm_released" },
	/* tinyvm_bailed_out(void *code, const char *reason) */
	[BAILED_OUT] = { .symbol = "tinyvm_bailed_out",
			 .capture.fields = { { JIT_FIELD_STRING, { JIT_ARG2 } } } },
};

static enum jit_detection detect(struct jit_binary *binary)
{
	return jit_binary_symbol(binary, "tinyvm_methods", NULL) ? JIT_ABSENT : JIT_PRESENT;
}

static int bind(struct jit *jit, const struct jit_module *module)
{
	jit->state = (void *)module;
	jit_describe(jit, "TinyVM: earlier and new methods");
	return 0;
}

/* Finds what was compiled before the attach, or while events were being lost. */
static int walk(struct jit *jit)
{
	struct method method;
	char name[256];
	int err = jit_read(jit, jit_module_address(jit->state, "tinyvm_methods"), &method.next, 8);

	for (int count = 0; !err && method.next; count++) {
		err = count < MAX_METHODS ? jit_read(jit, method.next, &method, sizeof(method))
					  : -E2BIG;
		if (!err && jit_read_string(jit, method.name, name, sizeof(name)) > 0)
			jit_load(jit, &(struct jit_code){ method.code, method.size, name });
	}
	return err ? err : JIT_WALK_COMPLETE;
}

static int decode(struct jit *jit, const struct jit_hit *hit)
{
	const char *text = hit->blobs[0].data, *method = jit_lookup(jit, hit->args[0], NULL);

	/* The code's bytes come from the second blob. An error has the list walked again. */
	if (hit->probe == &probes[COMPILED])
		return jit_load(jit,
				&(struct jit_code){ hit->args[0], (uint32_t)hit->args[1], text });
	if (hit->probe == &probes[RELEASED])
		jit_unload(jit, hit->args[0], 1);
	else if (text && method)
		jit_note(jit, "%s bailed out: %s", method, text);
	return 0;
}

const struct jit_runtime jit_plugin = {
	.version = JIT_INTERFACE_VERSION,
	.name = "tinyvm",
	.probes = probes,
	.nr_probes = sizeof(probes) / sizeof(*probes),
	.detect = detect,
	.bind = bind,
	.walk = walk,
	.decode = decode,
};
