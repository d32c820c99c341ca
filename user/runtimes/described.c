// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/described.h"

#include "base/log.h"
#include "runtimes/probe_spec.h"

#define MAX_PROBES 16

static struct jit_runtime runtime;
static struct jit_probe probes[MAX_PROBES];
static bool found[MAX_PROBES], searched;

static enum jit_detection described_detect(struct jit_binary *binary)
{
	enum jit_detection detection = JIT_ABSENT;

	write_shared(searched, true);
	for (size_t i = 0; i < runtime.nr_probes; i++) {
		if (!jit_binary_symbol(binary, probes[i].symbol, NULL)) {
			write_shared(found[i], true);
			detection = JIT_PRESENT;
		}
	}
	return detection;
}

static int described_bind(struct jit *jit, const struct jit_module *module)
{
	jit_describe(jit, "--probe in %s: only what it registers while it is observed",
		     jit_binary_name(module->binary));
	return 0;
}

static bool has(const struct jit_hit *hit, enum spec_field field)
{
	return hit->probe->capture.fields[field].kind != JIT_FIELD_NONE;
}

static void load(struct jit *jit, const struct jit_hit *hit, uint64_t start, uint64_t size)
{
	const struct jit_blob *text = &hit->blobs[SPEC_NAME];
	__cleanup_free char *name = text->data ? strndup(text->data, text->size) : NULL;
	struct jit_code code = { start, size, name, .flags = JIT_CODE_PENDING };

	if (jit_load(jit, &code) != -EINVAL)
		return;
	/* Whatever was there has been replaced all the same. */
	jit_unload(jit, start, size && size <= JIT_MAX_CODE_BYTES ? size : 1);
	if (name && *name)
		jit_warn(jit, "%s gave the address %#lx and the size %lu; check --probe",
			 hit->probe->symbol, start, size);
	else
		jit_warn(
			jit,
			"%s gave a name that is empty or cannot be read; such code gets a region label",
			hit->probe->symbol);
}

static int described_decode(struct jit *jit, const struct jit_hit *hit)
{
	uint64_t start = hit->values[SPEC_ADDRESS], size = hit->values[SPEC_SIZE];

	/* Without the range there is no telling which names have become wrong. */
	if (hit->failed & ~(1U << SPEC_NAME | 1U << SPEC_CODE))
		return -EFAULT;
	if (has(hit, SPEC_END))
		size = MAX(hit->values[SPEC_END], start) - start;
	if (has(hit, SPEC_NAME))
		load(jit, hit, start, size);
	else if (has(hit, SPEC_TO))
		jit_move(jit, start, hit->values[SPEC_TO]);
	else
		jit_unload(jit, start, size ?: 1);
	return 0;
}

static struct jit_runtime runtime = {
	.version = JIT_INTERFACE_VERSION,
	.name = "probe",
	.probes = probes,
	.detect = described_detect,
	.bind = described_bind,
	.decode = described_decode,
};

char *described__add(const char *spec, runtimes_t *runtimes)
{
	char *problem;

	if (runtime.nr_probes == MAX_PROBES)
		return xasprintf("at most %d can be given; write a plugin", MAX_PROBES);
	problem = probe_spec__parse(spec, &probes[runtime.nr_probes]);
	if (!problem && !runtime.nr_probes++)
		*vec_add(runtimes) = &runtime;
	return problem;
}

void described__warn_of_unused(void)
{
	for (size_t i = 0; searched && i < runtime.nr_probes; i++) {
		if (!found[i])
			log_warn(
				"--probe: no file of the target defines %s; look for its name with nm, or nm -D",
				probes[i].symbol);
	}
}
