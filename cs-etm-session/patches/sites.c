// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/patches/sites.h"

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-session/machine/binaries.h"

#define A64_SIZE 4

static struct sites *sites_of(struct cs_etm_image *image)
{
	if (!image->sites)
		image->sites = calloc(1, sizeof(*image->sites));
	return image->sites;
}

int cs_etm_image__add_patch(struct cs_etm_image *image, const struct cs_etm_patch *patch)
{
	if (!patch->size || (patch->size | patch->offset) % A64_SIZE || patch->usual > 1 ||
	    patch->kind > CS_ETM_PATCH_FTRACE || patch->offset + patch->size < patch->offset)
		return -EINVAL;
	return sites_of(image) ? array__push(&image->sites->all, *patch) : -ENOMEM;
}

int cs_etm_image__set_trampoline(struct cs_etm_image *image, uint64_t offset, uint64_t size)
{
	if (offset + size < offset)
		return -EINVAL;
	if (!sites_of(image))
		return -ENOMEM;
	image->sites->trampoline = offset;
	image->sites->trampoline_size = size;
	return 0;
}

const struct cs_etm_binary *cs_etm_image__peer(const struct cs_etm_image *image, size_t index)
{
	return image->peers && index < image->peers->all.nr ?
		       &image->peers->all.items[index]->info :
		       NULL;
}

static int by_offset(const void *left, const void *right)
{
	const struct cs_etm_patch *a = left, *b = right;

	return compare_u64(a->offset, b->offset) ?: compare_u64(a->condition, b->condition);
}

void sites__sort(struct sites *sites)
{
	uint64_t covered = 0;
	size_t kept = 0;

	if (!sites)
		return;
	array__sort(&sites->all, by_offset);
	array_for_each(site, &sites->all) {
		if (site->offset < covered)
			continue;
		covered = site->offset + site->size;
		sites->all.items[kept++] = *site;
	}
	sites->all.nr = kept;
}

void sites__delete(struct sites *sites)
{
	if (sites)
		array__free(&sites->all);
	free(sites);
}

const struct cs_etm_patch *sites__find(const struct sites *sites, uint64_t offset,
				       struct code_span *span)
{
	size_t next = array__count_leading(site, &sites->all, site->offset <= offset);
	const struct cs_etm_patch *before = next ? &sites->all.items[next - 1] : NULL;
	bool inside = before && offset - before->offset < before->size;
	uint64_t start = 0, end = UINT64_MAX;

	if (before)
		start = inside ? before->offset : before->offset + before->size;
	if (inside)
		end = before->offset + before->size;
	else if (next < sites->all.nr)
		end = sites->all.items[next].offset;
	start = max_u64(start, span->start);
	*span = (struct code_span){ start, min_u64(end, span->end),
				    span->bytes + (start - span->start) };
	return inside ? before : NULL;
}

bool site__affects_flow(const struct cs_etm_patch *site, bool waits_are_traced)
{
	const uint8_t *const forms[] = { site->forms[0], site->forms[1] };

	if (!forms[0] || !forms[1])
		return true;
	for (size_t at = 0; at < site->size; at += A64_SIZE) {
		struct a64_class a = a64__classify(load_le32(forms[0] + at), waits_are_traced);
		struct a64_class b = a64__classify(load_le32(forms[1] + at), waits_are_traced);

		if (a.spends_atom != b.spends_atom || a.flags != b.flags || a.offset != b.offset)
			return true;
	}
	return false;
}
