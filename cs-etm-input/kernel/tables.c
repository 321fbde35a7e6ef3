// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/tables.h"

#include "cs-etm-input/kernel/a64.h"

/* So many entries in a row do not make sense by chance. Every kernel has hundreds. */
#define FEWEST_ENTRIES 32

struct table_kind {
	const char *start, *end; /* symbols */
	bool always_listed;	 /* kallsyms has them even if it lists no other data */
	size_t entry_size;
	bool (*makes_sense)(const struct kernel_build *build, const uint8_t *entry, uint64_t at);
	int (*add)(const struct kernel_build *build, struct patcher *patcher, const uint8_t *entry,
		   uint64_t at);
};

/* Where the 32-bit distance in @field of the entry at offset @at leads. */
static uint64_t follow(const uint8_t *entry, uint64_t at, size_t field)
{
	return at + field + (int32_t)load_le32(entry + field);
}

static bool is_instruction(const struct kernel_build *build, uint64_t place, uint64_t table)
{
	return place % A64_BYTES == 0 && place != table &&
	       kernel_build__bytes(build, place, A64_BYTES);
}

static bool is_alternative(const struct kernel_build *build, const uint8_t *entry, uint64_t at)
{
	uint8_t length = entry[ALTERNATIVE_LENGTH_AT],
		new_length = entry[ALTERNATIVE_NEW_LENGTH_AT];

	return length && length % A64_BYTES == 0 && (!new_length || new_length == length) &&
	       !(entry[ALTERNATIVE_FEATURE_AT + 1] & 0x7e) && (int32_t)load_le32(entry) < 0 &&
	       is_instruction(build, follow(entry, at, 0), at) &&
	       is_instruction(build, follow(entry, at, ALTERNATIVE_REPLACEMENT_AT),
			      at + ALTERNATIVE_REPLACEMENT_AT);
}

static int add_alternative(const struct kernel_build *build, struct patcher *patcher,
			   const uint8_t *entry, uint64_t at)
{
	uint64_t replacement = follow(entry, at, ALTERNATIVE_REPLACEMENT_AT), nops;

	if (!entry[ALTERNATIVE_NEW_LENGTH_AT] &&
	    exports__find(&build->exports, NOPS_CALLBACK, &nops) && replacement == nops)
		replacement = UNKNOWN_PLACE;
	return patcher__add_alternative(patcher, entry, follow(entry, at, 0), replacement);
}

static bool is_jump_entry(const struct kernel_build *build, const uint8_t *entry, uint64_t at)
{
	uint64_t place = follow(entry, at, 0), target = follow(entry, at, JUMP_ENTRY_TARGET_AT);
	const uint8_t *code;

	if (load_le64(entry + JUMP_ENTRY_KEY_AT) + BIT(30) >= BIT(31) ||
	    !is_instruction(build, place, at) || !is_instruction(build, target, at))
		return false;
	code = kernel_build__bytes(build, place, A64_BYTES);
	return load_le32(code) == A64_NOP ||
	       load_le32(code) == a64__aim(A64_B, FIELD_B, target - place);
}

static int add_jump_entry(const struct kernel_build *build, struct patcher *patcher,
			  const uint8_t *entry, uint64_t at)
{
	uint64_t key = at + JUMP_ENTRY_KEY_AT + load_le64(entry + JUMP_ENTRY_KEY_AT);

	if (!is_jump_entry(build, entry, at))
		return 0;
	return patcher__add_static_key(patcher, follow(entry, at, 0),
				       follow(entry, at, JUMP_ENTRY_TARGET_AT),
				       patcher->address + key);
}

/* A stripped file has no symbols, and most lists lack these: takes the longest row of entries. */
static struct code_piece search_for_table(const struct kernel_build *build,
					  const struct table_kind *kind)
{
	struct code_piece best = {};

	array_for_each(piece, &build->contents.pieces) {
		for (size_t start = 0, end; start + kind->entry_size <= piece->size;
		     start = end + A64_BYTES) {
			for (end = start;
			     end + kind->entry_size <= piece->size &&
			     kind->makes_sense(build, piece->bytes + end, piece->offset + end);)
				end += kind->entry_size;
			if (end - start > max_u64(best.size, FEWEST_ENTRIES * kind->entry_size))
				best = (struct code_piece){ piece->offset + start,
							    piece->bytes + start, end - start };
			else
				end = start;
		}
	}
	return best;
}

static int add_table(const struct kernel_build *build, struct patcher *patcher,
		     const struct table_kind *kind)
{
	struct code_piece table = {};
	uint64_t end;
	int err = 0;

	if (exports__find(&build->exports, kind->start, &table.offset) &&
	    exports__find(&build->exports, kind->end, &end)) {
		table.bytes = kernel_build__bytes(build, table.offset, end - table.offset);
		table.size = table.bytes ? end - table.offset : 0;
	} else if (!build->has_symbols || (build->names && !kind->always_listed)) {
		table = search_for_table(build, kind);
	}
	for (size_t at = 0; !err && at + kind->entry_size <= table.size; at += kind->entry_size)
		err = kind->add(build, patcher, table.bytes + at, table.offset + at);
	return err;
}

static int add_ftrace(const struct kernel_build *build, struct patcher *patcher)
{
	uint64_t caller, call;
	int err = 0;

	/* Its own table holds absolute addresses, which the file leaves to be relocated at boot. */
	if (!exports__find(&build->exports, FTRACE_CALLER, &caller))
		return 0;
	for (size_t i = 0; !err && i < build->functions.nr; i++)
		err = patcher__add_function(patcher, build->functions.items[i], caller);
	/* Before Linux 6.3, ftrace writes a call to the tracer of the moment there. */
	if (!err && exports__find(&build->exports, "ftrace_call", &call))
		err = patcher__add_unknown(patcher, call);
	return err;
}

int kernel_build__add_patches(const struct kernel_build *build, struct patcher *patcher)
{
	static const struct table_kind alternatives = {
		"__alt_instructions", "__alt_instructions_end", false,
		ALTERNATIVE_SIZE,     is_alternative,		add_alternative
	};
	static const struct table_kind jumps = {
		"__start___jump_table", "__stop___jump_table", true,
		JUMP_ENTRY_SIZE,	is_jump_entry,	       add_jump_entry
	};
	int err = 0;

	if (!build->is_a64)
		return 0;
	patcher->built = &build->contents;
	if (!patcher->running.size)
		err = add_table(build, patcher, &alternatives);
	if (!err)
		err = add_table(build, patcher, &jumps);
	return err ?: add_ftrace(build, patcher);
}
