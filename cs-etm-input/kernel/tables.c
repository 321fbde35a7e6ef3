// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/tables.h"

#include "cs-etm-input/kernel/a64.h"

/* So many entries in a row do not make sense by chance. Every kernel has hundreds. */
#define FEWEST_ENTRIES 32
#define KEY_IN_INIT_CODE 2

struct table_kind {
	const char *start, *end; /* symbols */
	size_t entry_size, alignment;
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
	uint64_t key = load_le64(entry + JUMP_ENTRY_KEY_AT);
	const uint8_t *code;

	if (!key || key + BIT(30) >= BIT(31) || place == at || (place | target) % A64_BYTES ||
	    !a64__reaches(FIELD_B, target - place))
		return false;
	/* A running kernel has freed the code of such an entry. */
	if (key & KEY_IN_INIT_CODE)
		return true;
	code = kernel_build__bytes(build, place, A64_BYTES);
	return code && (load_le32(code) == A64_NOP ||
			load_le32(code) == a64__aim(A64_B, FIELD_B, target - place));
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

/* The row of entries at @start in @piece, which may be empty. */
static struct code_piece row_at(const struct kernel_build *build, const struct table_kind *kind,
				const struct code_piece *piece, size_t start)
{
	size_t end = start;

	while (end + kind->entry_size <= piece->size &&
	       kind->makes_sense(build, piece->bytes + end, piece->offset + end))
		end += kind->entry_size;
	return (struct code_piece){ piece->offset + start, piece->bytes + start, end - start };
}

/* Without CONFIG_KALLSYMS_ALL, or in a stripped file, no symbol marks it: takes the longest row. */
static struct code_piece search_for_table(const struct kernel_build *build,
					  const struct table_kind *kind)
{
	size_t fewest = FEWEST_ENTRIES * kind->entry_size;
	struct code_piece best = {};
	uint64_t text_end = 0;

	exports__find(&build->exports, "_etext", &text_end);
	array_for_each(piece, &build->contents.pieces) {
		size_t at = min_u64(text_end - min_u64(text_end, piece->offset), piece->size);

		at += -(piece->offset + at) % kind->alignment;
		for (; at < piece->size; at += kind->alignment) {
			struct code_piece row = row_at(build, kind, piece, at);

			if (row.size < fewest)
				continue;
			best = row.size > best.size ? row : best;
			at += row.size;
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
	} else if (!build->has_symbols || build->names) {
		table = search_for_table(build, kind);
	}
	for (size_t at = 0; !err && at + kind->entry_size <= table.size; at += kind->entry_size)
		err = kind->add(build, patcher, table.bytes + at, table.offset + at);
	return err;
}

static int add_ftrace(const struct kernel_build *build, struct patcher *patcher)
{
	uint64_t caller, call, stub;
	int err = 0;

	/* Its own table holds absolute addresses, which the file leaves to be relocated at boot. */
	if (!exports__find(&build->exports, FTRACE_CALLER, &caller))
		return 0;
	for (size_t i = 0; !err && i < build->functions.nr; i++)
		err = patcher__add_function(patcher, build->functions.items[i], caller);
	/* Before Linux 6.3, ftrace writes a call to the tracer of the moment there. */
	if (!err && exports__find(&build->exports, "ftrace_call", &call) &&
	    exports__find(&build->exports, "ftrace_stub", &stub))
		err = patcher__add_call(patcher, call, stub);
	return err;
}

/* KPTI's vectors serve only programs. Each saves a register, and soon spoils the return predictor. */
static bool is_trampoline_table(const struct code_piece *piece, size_t at)
{
	const uint32_t save = htole32(A64_MSR_TPIDRRO_LR),
		       spoil[] = { htole32(A64_BL | 2), htole32(A64_B) };
	const uint8_t *vector = piece->bytes + at + VECTORS_SIZE / 2;

	return at + VECTORS_SIZE <= piece->size && !memcmp(vector, &save, sizeof(save)) &&
	       memmem(vector, VECTOR_SIZE, spoil, sizeof(spoil));
}

struct code_piece find_trampoline(const struct code_piece *piece)
{
	size_t start = -piece->offset % A64_PAGE, end;

	while (start < piece->size && !is_trampoline_table(piece, start))
		start += A64_PAGE;
	if (start >= piece->size)
		return (struct code_piece){};
	for (end = start; is_trampoline_table(piece, end);)
		end += VECTORS_SIZE;
	/* The way back follows the tables. */
	end = min_u64(start + ((end - start) / A64_PAGE + 1) * A64_PAGE, piece->size);
	return (struct code_piece){ piece->offset + start, piece->bytes + start, end - start };
}

static int add_trampoline(const struct kernel_build *build, struct patcher *patcher)
{
	struct code_piece found = {};
	uint64_t end;

	if (exports__find(&build->exports, "__entry_tramp_text_start", &found.offset) &&
	    exports__find(&build->exports, "__entry_tramp_text_end", &end) && end > found.offset)
		found.size = end - found.offset;
	else if (!build->has_symbols || build->names)
		array_for_each(piece, &build->contents.pieces)
			found = found.size ? found : find_trampoline(piece);
	return found.size ? cs_etm_image__set_trampoline(patcher->image, found.offset, found.size) :
			    0;
}

int kernel_build__add_patches(const struct kernel_build *build, struct patcher *patcher)
{
	static const struct table_kind alternatives = {
		"__alt_instructions", "__alt_instructions_end", ALTERNATIVE_SIZE,
		sizeof(uint32_t),     is_alternative,		add_alternative
	};
	static const struct table_kind jumps = { "__start___jump_table", "__stop___jump_table",
						 JUMP_ENTRY_SIZE,	 sizeof(uint64_t),
						 is_jump_entry,		 add_jump_entry };
	int err = 0;

	if (!build->is_a64)
		return 0;
	patcher->built = &build->contents;
	if (!patcher->running.size)
		err = add_table(build, patcher, &alternatives);
	if (!err)
		err = add_table(build, patcher, &jumps);
	if (!err)
		err = add_trampoline(build, patcher);
	return err ?: add_ftrace(build, patcher);
}
