/* SPDX-License-Identifier: GPL-2.0 */
/* The members that a ZIP archive holds uncompressed. Android maps those straight out of an APK. */
#ifndef CS_ETM_BASE_ZIP_H
#define CS_ETM_BASE_ZIP_H

#include "cs-etm-base/base.h"

/* Stands between the path of an archive and the name of a member. */
#define MEMBER_MARK "!/"

/* The fixed parts of the three kinds of header, as PKWARE's APPNOTE.TXT lays them out. */
#define ZIP_END_SIZE 22
#define ZIP_ENTRY_SIZE 46
#define ZIP_LOCAL_SIZE 30

struct zip {
	const uint8_t *bytes;
	uint64_t size, next_entry;
};

struct zip_member {
	const char *name; /* with no NUL */
	size_t name_size;
	uint64_t offset, size; /* of its bytes, which all lie in the archive */
};

static inline bool zip__has_header(const struct zip *zip, uint64_t at, const char *magic,
				   size_t size)
{
	return at + size <= zip->size && !memcmp(zip->bytes + at, magic, 4);
}

/* Anything that is no archive has no members. */
static inline struct zip zip__open(const uint8_t *bytes, size_t size)
{
	struct zip zip = { bytes, size, size };

	/* A comment may follow the last header. */
	for (size_t back = ZIP_END_SIZE; back <= min_u64(size, ZIP_END_SIZE + UINT16_MAX); back++)
		if (zip__has_header(&zip, size - back, "PK\5\6", ZIP_END_SIZE)) {
			zip.next_entry = load_le32(bytes + size - back + 16);
			break;
		}
	return zip;
}

/* False past the last. */
static inline bool zip__next(struct zip *zip, struct zip_member *member)
{
	while (zip__has_header(zip, zip->next_entry, "PK\1\2", ZIP_ENTRY_SIZE)) {
		const uint8_t *entry = zip->bytes + zip->next_entry;
		uint64_t local = load_le32(entry + 42);
		bool compressed = load_le16(entry + 10);

		member->name = (const char *)entry + ZIP_ENTRY_SIZE;
		member->name_size = load_le16(entry + 28);
		member->size = load_le32(entry + 24);
		zip->next_entry += ZIP_ENTRY_SIZE + member->name_size + load_le16(entry + 30) +
				   load_le16(entry + 32);
		if (compressed || zip->next_entry > zip->size ||
		    !zip__has_header(zip, local, "PK\3\4", ZIP_LOCAL_SIZE))
			continue;
		member->offset = local + ZIP_LOCAL_SIZE + load_le16(zip->bytes + local + 26) +
				 load_le16(zip->bytes + local + 28);
		if (member->offset + member->size <= zip->size)
			return true;
	}
	return false;
}

#endif
