// SPDX-License-Identifier: BSD-2-Clause
#include "health/compilers.h"

#include <fnmatch.h>
#include <inttypes.h>

#define DEFAULT_CODE_CACHE_MIB 240
#define MAX_CODE_CACHE_MIB 2048

/* The first rule whose globs both match gives the answer. */
struct rule {
	const char *first, *second, *answer;
};

#define answer_of(rules, first, second) find_answer(rules, ARRAY_SIZE(rules), first, second)

static const char *find_answer(const struct rule *rules, size_t count, const char *first,
			       const char *second)
{
	for (size_t i = 0; i < count; i++) {
		if (!fnmatch(rules[i].first, first ?: "", 0) &&
		    !fnmatch(rules[i].second, second ?: "", 0))
			return rules[i].answer;
	}
	return NULL;
}

const char *compilers__tier_of_frame(const struct location *location)
{
	static const struct rule by_binary_and_name[] = {
		{ "*", "v8::internal::baseline::*", "sparkplug" },
		{ "*", "v8::internal::maglev::*", "maglev" },
		{ "*", "v8::internal::compiler::*", "turbofan" },
		{ "*", "v8::internal::wasm::ExecuteLiftoffCompilation*", "liftoff" },
		{ "*", "llvm::*", TIER_LLVM },
		{ "*/libLLVM*", "*", TIER_LLVM },
		{ "*/libllvmlite*", "*", TIER_LLVM },
		{ "*/libjulia-codegen*", "*", TIER_LLVM },
		{ "*/llvmjit.so", "*", TIER_LLVM },
	};

	return answer_of(by_binary_and_name, location->binary, location->name);
}

const char *compilers__tier_of_thread(const struct thread *thread)
{
	if (!thread->name)
		return NULL;
	if (starts_with(thread->name, "C1 CompilerThre"))
		return "c1";
	return starts_with(thread->name, "C2 CompilerThre") ? "c2" : NULL;
}

bool compilers__always_show(const char *runtime)
{
	return !strcmp(runtime, "hotspot") || !strcmp(runtime, "llvm") || !strcmp(runtime, "julia");
}

bool compilers__deoptimises(const struct location *location)
{
	return starts_with(location->name, "Deoptimization::") ||
	       starts_with(location->name, "v8::internal::Deoptimizer::") ||
	       starts_with(location->name, "v8::internal::Runtime_NotifyDeoptimized");
}

bool compilers__is_helper(const struct location *location)
{
	return starts_with(location->name, "Builtins_") &&
	       (strstr(location->name, "Baseline") || strstr(location->name, "IC") ||
		strstr(location->name, "WithFeedback"));
}

bool compilers__is_low_tier(const char *runtime, const char *tier)
{
	if (!runtime || !tier)
		return false;
	if (!strcmp(runtime, "hotspot"))
		return !strcmp(tier, JIT_TIER_INTERPRETER) || !strcmp(tier, "c1");
	return !strcmp(runtime, "v8") &&
	       (!strcmp(tier, JIT_TIER_INTERPRETER) || !strcmp(tier, "sparkplug"));
}

#define THROWS \
	"Test for the condition there, and do not let the JVM throw: with -XX:-OmitStackTraceInFastThrow, each such exception leaves the compiled code."
#define SHAPES \
	"Give the objects that reach that line one shape: make them with one constructor that is defined once, and add and delete no properties later."
#define NUMBERS \
	"Keep the values at that line of one kind: all small integers, or all other numbers, and never undefined or a string."

const char *compilers__advise_on_deopt(const char *runtime, const char *reason)
{
	static const struct rule by_runtime_and_reason[] = {
		{ "hotspot", "null_check", THROWS },
		{ "hotspot", "range_check", THROWS },
		{ "hotspot", "div0_check", THROWS },
		{ "hotspot", "array_check", THROWS },
		{ "hotspot", "class_check",
		  "Test a cast there with instanceof first; if it is a call, let fewer classes reach it." },
		{ "hotspot", "uninitialized",
		  "Move the work out of the static initialiser: code that uses a class cannot stay compiled until that has ended." },
		{ "hotspot", "unloaded",
		  "Make the class that this line names loadable, or find out once that it is missing and skip the line." },
		{ "hotspot", "*",
		  "Move the rare case at that line into a method of its own, and keep that out of its callers with -XX:CompileCommand=dontinline,CLASS::METHOD." },
		/* These only leave or enter a loop's code. */
		{ "v8", "*OSR*", NULL },
		{ "v8", "*map*", SHAPES },
		{ "v8", "wrong call target",
		  "Call the same function there each time: make it once, and not as a new closure for each use." },
		{ "v8", "*Smi*", NUMBERS },
		{ "v8", "*Number*", NUMBERS },
		{ "v8", "*number*", NUMBERS },
		{ "v8", "lost precision*", NUMBERS },
		{ "v8", "overflow", NUMBERS },
		{ "v8", "out of bounds",
		  "Test the index against the length before that line reads the element." },
		{ "v8", "hole",
		  "Fill the array before that line reads it, and delete no elements." },
		{ "v8", "(unknown)",
		  "Something that this line calls replaces a class, a prototype, a global or a constant field each time; make that once, at start-up." },
		{ "*", "*",
		  "Keep the types at that line the same from call to call; `node --trace-deopt-verbose` shows the values that it meets." },
	};

	return answer_of(by_runtime_and_reason, runtime, reason);
}

const char *compilers__advise_on_size(const char *runtime)
{
	if (!strcmp(runtime, "hotspot"))
		return "Split it into smaller methods; until then, -XX:-DontCompileHugeMethods lifts the limit.";
	return "Split it into smaller functions; until then, --max-optimized-bytecode-size=BYTES raises the limit.";
}

const char *compilers__advise_on_low_tier(const char *runtime)
{
	if (!strcmp(runtime, "hotspot"))
		return "Remove any -XX:CompileCommand that excludes it; if there is none, -XX:+PrintCompilation tells why its compilation is skipped.";
	return "Run it with --trace-opt, which tells why V8 has given up optimising it.";
}

const char *compilers__advise_on_churn(const char *runtime, const char *program)
{
	static const struct rule by_runtime_and_program[] = {
		{ "*", "post*",
		  "Raise jit_above_cost above the estimated cost of these queries, or set jit = off for them." },
		{ "*", "python*",
		  "Apply @jit once, at the top level of a module, and not in a function that is called again and again." },
		{ "julia", "*",
		  "Define each function once, and pass in what changes, in place of calling eval again and again." },
		{ "hotspot", "*",
		  "Keep the classes that the program generates or loads and use them again, in place of making new ones." },
		{ "v8", "*",
		  "Keep what eval, new Function and vm.Script give and use it again, in place of compiling it anew." },
		{ "*", "*",
		  "Keep the compiled code and use it again, in place of compiling it anew." },
	};

	return answer_of(by_runtime_and_program, runtime, program);
}

/* Only HotSpot tells of one. */
char *compilers__advise_on_cache(uint64_t mib)
{
	if (mib >= MAX_CODE_CACHE_MIB)
		return xstrdup(compilers__advise_on_churn("hotspot", NULL));
	return xasprintf("Start the JVM with -XX:ReservedCodeCacheSize=%" PRIu64 "m.",
			 MIN(MAX(2 * mib, DEFAULT_CODE_CACHE_MIB), MAX_CODE_CACHE_MIB));
}
