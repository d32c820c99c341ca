// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/v8/probes.h"

#include "deopts.skel.h"
#include "runtimes/v8/layout.h"
#include "v8.skel.h"

#define PUBLISH_WASM "_ZN2v88internal4wasm12NativeModule17PublishCodeLockedE"

static int configure(struct jit_binary *binary, uint64_t *address, void *config);
static int configure_wasm(struct jit_binary *binary, uint64_t *address, void *config);
static int configure_trigger(struct jit_binary *binary, uint64_t *address, void *config);

static int configure_deopt(struct jit_binary *binary, uint64_t *address, void *config);

/* Argument types change from version to version, so they are left open. */
#define NAME(name) "_ZN2v88internal" name "*"
#define PROGRAM(function) .object = v8_bpf__elf_bytes, .program = (function)
#define PROBE(name, function) NAME(name), PROGRAM(function), .configure = configure
#define TRIGGER(name) NAME(name), .configure = configure_trigger

/* The functions that have two names, by the version or the processor. */
static const char *const renamed[NR_PROBES][2] = {
	[PROBE_FUNCTION] = { NAME("8Compiler22LogFunctionCompilationE"),
			     NAME("12_GLOBAL__N_122LogFunctionCompilationE") },
	[PROBE_MOVE] = { NAME("17InstructionStream8RelocateE"), NAME("4Code8RelocateE") },
	[PROBE_REGEXP_START] = { NAME("23RegExpMacroAssemblerX647GetCodeE"),
				 NAME("25RegExpMacroAssemblerARM647GetCodeE") },
	[PROBE_WASM_TO_JS] = { NAME("4wasm22WasmImportWrapperCache17ModificationScope10AddWrapperE"),
			       NAME("4wasm16WasmWrapperCacheINS1_21ImportWrapperCacheKeyEE17ModificationScope10AddWrapperE") },
};

/* Gives 0 if the binary has neither. */
static uint64_t find_renamed(struct jit_binary *binary, enum v8_probe probe)
{
	struct jit_symbol symbol;

	if (jit_binary_symbol(binary, renamed[probe][0], &symbol) &&
	    jit_binary_symbol(binary, renamed[probe][1], &symbol))
		return 0;
	return symbol.address;
}

static int configure_function(struct jit_binary *binary, uint64_t *address, void *config)
{
	*address = find_renamed(binary, PROBE_FUNCTION);
	return configure(binary, address, config);
}

static int configure_move(struct jit_binary *binary, uint64_t *address, void *config)
{
	*address = find_renamed(binary, PROBE_MOVE);
	return configure(binary, address, config);
}

static int configure_regexp(struct jit_binary *binary, uint64_t *address, void *config)
{
	*address = find_renamed(binary, PROBE_REGEXP_START);
	return *address ? configure(binary, address, config) : -ENOENT;
}

static int configure_wrapper(struct jit_binary *binary, uint64_t *address, void *config)
{
	*address = find_renamed(binary, PROBE_WASM_TO_JS);
	return *address ? configure_trigger(binary, address, config) : -ENOENT;
}

const struct jit_probe v8_probes[NR_PROBES] = {
	[PROBE_FUNCTION] = { PROGRAM("v8_function"), .configure = configure_function },
	[PROBE_MOVE] = { PROGRAM("v8_move"), .configure = configure_move },
	[PROBE_REGEXP_START] = { PROGRAM("v8_regexp_start"), .configure = configure_regexp },
	[PROBE_REGEXP_END] = { PROBE("7Isolate32IncreaseTotalRegexpCodeGeneratedE",
				     "v8_regexp_end") },
	[PROBE_WASM] = { .symbol = PUBLISH_WASM "*",
			 .object = v8_bpf__elf_bytes,
			 .program = "v8_wasm",
			 .configure = configure_wasm },
	[PROBE_WASM_BATCH] = { PROBE(
		"4wasm12NativeModule11PublishCodeENS_4base6VectorISt10unique_ptr",
		"v8_wasm_batch") },
	[PROBE_JS_TO_WASM] = { TRIGGER("4wasm30JSToWasmWrapperCompilationUnit8FinalizeE") },
	[PROBE_WASM_TO_JS] = { .configure = configure_wrapper },
	[PROBE_TRAMPOLINE] = { TRIGGER(
		"8Builtins44CreateInterpreterEntryTrampolineForProfilingE") },
	[PROBE_COLLECTED] = { TRIGGER("20MarkCompactCollector6FinishE") },
	/* Deoptimizer::New(function, kind, from, ...) */
	[PROBE_DEOPT] = { NAME("11Deoptimizer3NewE"), .object = deopts_bpf__elf_bytes,
			  .program = "deopt", .configure = configure_deopt },
	/* RegExpImpl::CompileIrregexpFromBytecode(isolate, data, subject, is_one_byte) */
	[PROBE_HOT_REGEXP] = { TRIGGER("10RegExpImpl27CompileIrregexpFromBytecodeE"),
			       .capture.fields[0] = { JIT_FIELD_VALUE, { JIT_ARG2, 1 } } },
};

bool v8_probes__are_in(struct jit_binary *binary)
{
	for (size_t i = 0; i < NR_ESSENTIAL_PROBES; i++) {
		if (v8_probes[i].symbol ? jit_binary_symbol(binary, v8_probes[i].symbol, NULL)
					: !find_renamed(binary, i))
			return false;
	}
	return true;
}

/* All of the probes or none: names would go wrong if, say, moves were missed. */
static int configure(struct jit_binary *binary, uint64_t *address, void *config)
{
	return v8_probes__are_in(binary) ? v8_layout__read(binary, config) : -ENOENT;
}

static int take_split_body(void *address, const char *name, const struct jit_symbol *symbol)
{
	if (strcmp(strchrnul(name, '.'), ".part.0") != 0)
		return 0;
	*(uint64_t *)address = symbol->address;
	return 1;
}

/* In nodejs.org's Node 24, GCC has inlined the first test, and callers enter the rest directly. */
static int configure_wasm(struct jit_binary *binary, uint64_t *address, void *config)
{
	jit_binary_each_symbol(binary, PUBLISH_WASM, take_split_body, address);
	return configure(binary, address, config);
}

static int configure_trigger(struct jit_binary *binary, uint64_t *address, void *config)
{
	return configure(binary, address, &(struct v8_layout){});
}

static int configure_deopt(struct jit_binary *binary, uint64_t *address, void *config)
{
	struct v8_layout layout;

	return configure(binary, address, &layout) ?: layout.first_deopt_mode ? 0 : -ENOTSUP;
}
