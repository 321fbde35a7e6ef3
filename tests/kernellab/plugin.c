// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU system plugin: logs what one A64 CPU executes between two marker instructions.
 *
 * DIR/blocks  for each translated block: u64 address, u32 count, and that many instructions
 * DIR/visits  for each block entered: u32 block index, u32 instructions begun
 *
 * QEMU's own log (-d int,plugin) says which exceptions were taken. To place them, a line
 * "visit N" is added to it whenever what may be a vector is entered.
 *
 * Debian ships no qemu-plugin.h, so the few calls used are declared here.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tb;
struct insn;
typedef void exec_fn(unsigned int cpu, void *data);
size_t qemu_plugin_tb_n_insns(const struct tb *);
uint64_t qemu_plugin_tb_vaddr(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
const void *qemu_plugin_insn_data(const struct insn *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, exec_fn *, int, void *);
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *, exec_fn *, int, void *);
void qemu_plugin_register_vcpu_insn_exec_inline(struct insn *, int, void *, uint64_t);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
void qemu_plugin_outs(const char *);

#define MARKER 0xd298bc3fu /* movz xzr, #0xc5e1, as in guest/workload.c */

int qemu_plugin_version = 1;
static FILE *blocks, *visits;
static bool wanted, logging;
static uint32_t current;
static uint64_t begun, n_visits;

static void on_marker(unsigned int cpu, void *unused)
{
	(void)cpu, (void)unused;
	wanted = !wanted;
}

static void on_block(unsigned int cpu, void *index)
{
	(void)cpu;
	if (logging) {
		uint32_t visit[] = { current, begun };

		fwrite_unlocked(visit, sizeof(visit), 1, visits);
		n_visits++;
	}
	logging = wanted;
	current = (uintptr_t)index;
	begun = 0;
}

static void on_vector(unsigned int cpu, void *index)
{
	char line[32];

	on_block(cpu, index);
	if (logging) {
		snprintf(line, sizeof(line), "visit %llu\n", (unsigned long long)n_visits);
		qemu_plugin_outs(line);
	}
}

static void on_translate(uint64_t plugin, struct tb *tb)
{
	static uintptr_t next;
	uint64_t start = qemu_plugin_tb_vaddr(tb);
	uint32_t count = qemu_plugin_tb_n_insns(tb), word;
	bool like_vector = start >> 63 && !(start & 0x7f);

	(void)plugin;
	fwrite(&start, sizeof(start), 1, blocks);
	fwrite(&count, sizeof(count), 1, blocks);
	for (uint32_t i = 0; i < count; i++) {
		struct insn *insn = qemu_plugin_tb_get_insn(tb, i);

		memcpy(&word, qemu_plugin_insn_data(insn), sizeof(word));
		fwrite(&word, sizeof(word), 1, blocks);
		qemu_plugin_register_vcpu_insn_exec_inline(insn, 0, &begun, 1);
		if (word == MARKER)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_marker, 0, NULL);
	}
	qemu_plugin_register_vcpu_tb_exec_cb(tb, like_vector ? on_vector : on_block, 0,
					     (void *)next++);
}

static void on_end(uint64_t plugin, void *unused)
{
	(void)plugin, (void)unused;
	if (fclose(blocks) | fclose(visits))
		abort();
}

static FILE *create(const char *directory, const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return fopen(path, "w");
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		return -1;
	blocks = create(argv[0] + 4, "blocks");
	visits = create(argv[0] + 4, "visits");
	if (!blocks || !visits)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translate);
	qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
	return 0;
}
