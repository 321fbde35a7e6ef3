// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/patcher.h"

#include "cs-etm-input/kernel/a64.h"

#define ROOM_SIZE (16u << 10)
#define FEATURE_MASK 0x7fff /* the top bit marks a callback */
#define KEY_FLAGS 3ull
#define KEY_JUMPS_IF_FALSE 1

static const uint8_t *piece__bytes(const struct code_piece *piece, uint64_t place, size_t size)
{
	return size <= piece->size && place - piece->offset <= piece->size - size ?
		       piece->bytes + (place - piece->offset) :
		       NULL;
}

static const uint8_t *as_built(const struct patcher *patcher, uint64_t place, size_t size)
{
	size_t nr = array__count_leading(piece, &patcher->built->pieces, piece->offset <= place);

	if (!nr || !size || (place | size) % A64_BYTES)
		return NULL;
	return piece__bytes(&patcher->built->pieces.items[nr - 1], place, size);
}

/* NULL if memory ran out. */
static uint8_t *new_form(struct patcher *patcher, size_t size)
{
	if (size > patcher->room_size) {
		struct blob more = { .bytes = malloc(ROOM_SIZE), .size = ROOM_SIZE };

		if (!more.bytes || array__push(&patcher->loader->made, more)) {
			free(more.bytes);
			return NULL;
		}
		patcher->room = more.bytes;
		patcher->room_size = more.size;
	}
	patcher->room_size -= size;
	return patcher->room + patcher->room_size;
}

/* The instruction at @from, made to do the same at @to. A branch to within @size of @start stays. */
static uint32_t move(uint32_t opcode, uint64_t from, uint64_t to, uint64_t start, size_t size)
{
	struct a64_class class = a64__classify(opcode, false);
	uint64_t target = from + class.offset;

	if (a64__is_direct(class) && target - start > size)
		return a64__aim(opcode, a64__branch_field(opcode, class), target - to);
	return a64__is_adrp(opcode) ? a64__set_page(opcode, to, a64__page(opcode, from)) : opcode;
}

static int add_replaced(struct patcher *patcher, struct cs_etm_patch *patch, uint64_t replacement)
{
	const uint8_t *code = as_built(patcher, replacement, patch->size);
	uint64_t from = patcher->address + replacement, to = patcher->address + patch->offset;
	uint8_t *form = code ? new_form(patcher, patch->size) : NULL;

	if (code && !form)
		return -ENOMEM;
	for (size_t at = 0; code && at < patch->size; at += A64_BYTES)
		store_le32(form + at,
			   move(load_le32(code + at), from + at, to + at, from, patch->size));
	patch->forms[1] = form;
	return cs_etm_image__add_patch(patcher->image, patch);
}

/*
 * No table says what a callback writes. Those that change the flow either turn a branch into a NOP,
 * or two NOPs into a barrier that clears the branch history. The others set constants.
 */
static int add_rewritten(struct patcher *patcher, struct cs_etm_patch *patch, uint64_t callback)
{
	const uint8_t *code = patch->forms[0];
	bool clears_history = false;
	uint8_t *form;

	if (callback != UNKNOWN_PLACE) {
		clears_history = patch->size == 2 * A64_BYTES && load_le32(code) == A64_NOP &&
				 load_le32(code + A64_BYTES) == A64_NOP;
		if (!clears_history && !a64__is_direct(a64__classify(load_le32(code), false)))
			return 0;
		patch->condition |= (patcher->address + callback) << 16;
	}
	form = new_form(patcher, patch->size);
	if (!form)
		return -ENOMEM;
	for (size_t at = 0; at < patch->size; at += A64_BYTES)
		store_le32(form + at, !clears_history ? A64_NOP : at ? A64_ISB : A64_CLRBHB);
	patch->forms[1] = form;
	return cs_etm_image__add_patch(patcher->image, patch);
}

int patcher__add_alternative(struct patcher *patcher, const uint8_t *entry, uint64_t place,
			     uint64_t replacement)
{
	struct cs_etm_patch patch = {
		.offset = place,
		.condition = load_le16(entry + ALTERNATIVE_FEATURE_AT) & FEATURE_MASK,
		.forms[0] = as_built(patcher, place, entry[ALTERNATIVE_LENGTH_AT]),
		.size = entry[ALTERNATIVE_LENGTH_AT],
		.kind = CS_ETM_PATCH_ALTERNATIVE,
	};

	/* These are patched once, before any copy can be made. */
	if (!patch.forms[0] || patcher->running.size)
		return 0;
	if (!entry[ALTERNATIVE_NEW_LENGTH_AT])
		return add_rewritten(patcher, &patch, replacement);
	return add_replaced(patcher, &patch, replacement);
}

int patcher__add_static_key(struct patcher *patcher, uint64_t place, uint64_t target, uint64_t key)
{
	const uint8_t *copied = piece__bytes(&patcher->running, place, A64_BYTES);
	const uint8_t *code = copied ?: as_built(patcher, place, A64_BYTES);
	uint32_t jump = a64__aim(A64_B, FIELD_B, target - place);
	bool jumps_if = !(key & KEY_JUMPS_IF_FALSE);
	struct cs_etm_patch patch = { .offset = place,
				      .condition = key & ~KEY_FLAGS,
				      .size = A64_BYTES,
				      .kind = CS_ETM_PATCH_STATIC_KEY,
				      .is_trusted = copied };
	uint8_t *forms;

	if (!code || place % A64_BYTES || (load_le32(code) != A64_NOP && load_le32(code) != jump))
		return 0;
	forms = new_form(patcher, 2 * A64_BYTES);
	if (!forms)
		return -ENOMEM;
	store_le32(forms, A64_NOP);
	store_le32(forms + A64_BYTES, jump);
	patch.forms[!jumps_if] = forms;
	patch.forms[jumps_if] = target == UNKNOWN_PLACE ? NULL : forms + A64_BYTES;
	patch.usual = (load_le32(code) == jump) == jumps_if;
	return cs_etm_image__add_patch(patcher->image, &patch);
}

static bool is_nop_or_call(const uint8_t *code)
{
	return load_le32(code) == A64_NOP || a64__is_call(load_le32(code));
}

/* At boot, two NOPs become a MOV and a NOP. While the function is traced, that NOP is a call. */
int patcher__add_function(struct patcher *patcher, uint64_t function, uint64_t caller)
{
	static const uint8_t untraced[] = { 0xe9, 0x03, 0x1e, 0xaa, 0x1f, 0x20, 0x03, 0xd5 };
	const uint8_t *code = as_built(patcher, function, A64_BYTES), *copied;
	struct cs_etm_patch patch = {
		.offset = function + (code && load_le32(code) == A64_BTI_C ? A64_BYTES : 0),
		.forms[0] = untraced,
		.size = sizeof(untraced),
		.kind = CS_ETM_PATCH_FTRACE,
		.is_trusted = true,
	};
	uint8_t *traced;

	code = as_built(patcher, patch.offset, patch.size);
	copied = piece__bytes(&patcher->running, patch.offset, patch.size);
	if (copied ? load_le32(copied) != A64_MOV_X9_LR || !is_nop_or_call(copied + A64_BYTES) :
		     !code || load_le32(code) != A64_NOP || load_le32(code + A64_BYTES) != A64_NOP)
		return 0;
	patch.condition = patcher->address + patch.offset;
	if (copied && a64__is_call(load_le32(copied + A64_BYTES))) {
		patch.usual = 1;
		patch.forms[1] = copied;
	} else if (caller != UNKNOWN_PLACE) {
		traced = new_form(patcher, patch.size);
		if (!traced)
			return -ENOMEM;
		store_le32(traced, A64_MOV_X9_LR);
		store_le32(traced + A64_BYTES,
			   a64__aim(A64_BL, FIELD_B, caller - patch.offset - A64_BYTES));
		patch.forms[1] = traced;
	}
	return cs_etm_image__add_patch(patcher->image, &patch);
}

int patcher__add_call(struct patcher *patcher, uint64_t place, uint64_t stub)
{
	const uint8_t *copied = piece__bytes(&patcher->running, place, A64_BYTES);
	struct cs_etm_patch patch = { .offset = place,
				      .condition = UINT64_MAX,
				      .size = A64_BYTES,
				      .kind = CS_ETM_PATCH_ALTERNATIVE };

	if ((copied && load_le32(copied) != a64__aim(A64_BL, FIELD_B, stub - place)) ||
	    place % A64_BYTES || place > UINT32_MAX)
		return 0;
	return cs_etm_image__add_patch(patcher->image, &patch);
}
