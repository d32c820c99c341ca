/* SPDX-License-Identifier: BSD-2-Clause */
/* What a JIT needs to announce code through the GDB interface. Include it in one file only. */
#ifndef JITLIB_H
#define JITLIB_H

#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The code is always x86-64's, so on arm64 it can be announced but not run. */
#ifdef __aarch64__
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

#define FUNCTION_BYTES 16

struct jit_code_entry {
	struct jit_code_entry *next, *prev;
	char *symfile;
	uint64_t size;
};

struct jit_descriptor {
	uint32_t version, action;
	struct jit_code_entry *relevant, *first;
} __jit_debug_descriptor = { .version = 1 };

__attribute__((noinline)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory");
}

struct object {
	Elf64_Ehdr header;
	Elf64_Shdr sections[4];
	Elf64_Sym symbols[2];
	char strings[];
};

/* uint32_t f(uint64_t n) counts n down and returns `result`, which also tells functions apart. */
static inline void emit_function(uint8_t *code, uint32_t result)
{
	/* 1: dec %rdi; jnz 1b; mov $result, %eax; ret; and int3 up to its size */
	static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xb8, 0, 0, 0, 0, 0xc3 };

	memset(code, 0xcc, FUNCTION_BYTES);
	memcpy(code, loop, sizeof(loop));
	memcpy(code + 6, &result, sizeof(result));
}

/* `padding` makes the object larger, as debug information does. */
static inline struct jit_code_entry *make_entry(const char *name, const void *code, size_t padding)
{
	size_t strings = strlen(name) + 2, size = sizeof(struct object) + strings + padding;
	struct jit_code_entry *entry = calloc(1, sizeof(*entry));
	struct object *object = malloc(size);

	memset(object, 0x55, size);
	*object = (struct object){
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_REL,
			    .e_machine = MACHINE,
			    .e_version = EV_CURRENT,
			    .e_shoff = sizeof(Elf64_Ehdr),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 4,
			    .e_shstrndx = 3 },
		.sections[1] = { .sh_type = SHT_NOBITS,
				 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
				 .sh_addr = (uintptr_t)code,
				 .sh_size = FUNCTION_BYTES },
		.sections[2] = { .sh_type = SHT_SYMTAB,
				 .sh_offset = sizeof(Elf64_Ehdr) + sizeof(object->sections),
				 .sh_size = sizeof(object->symbols),
				 .sh_link = 3,
				 .sh_entsize = sizeof(Elf64_Sym) },
		.sections[3] = { .sh_type = SHT_STRTAB,
				 .sh_offset = size - strings,
				 .sh_size = strings },
		.symbols[1] = { .st_name = 1,
				.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				.st_shndx = 1,
				.st_size = FUNCTION_BYTES },
	};
	/* The name comes last, so that it is found only if the whole object was copied. */
	object->strings[padding] = '\0';
	memcpy(object->strings + padding + 1, name, strings - 1);
	entry->symfile = (char *)object;
	entry->size = size;
	return entry;
}

static inline void notify(struct jit_code_entry *entry, uint32_t action)
{
	__jit_debug_descriptor.relevant = entry;
	__jit_debug_descriptor.action = action;
	__jit_debug_register_code();
}

static inline void list_entry(struct jit_code_entry *entry)
{
	entry->next = __jit_debug_descriptor.first;
	if (entry->next)
		entry->next->prev = entry;
	__jit_debug_descriptor.first = entry;
}

static inline void register_entry(struct jit_code_entry *entry)
{
	list_entry(entry);
	notify(entry, 1);
}

static inline void unregister_entry(struct jit_code_entry *entry)
{
	*(entry->prev ? &entry->prev->next : &__jit_debug_descriptor.first) = entry->next;
	if (entry->next)
		entry->next->prev = entry->prev;
	notify(entry, 2);
	free(entry->symfile);
	free(entry);
}

#endif
