// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/arm-attributes.h"

#include "cs-etm-base/base.h"

/* The format's version, a length, the vendor, the tag for a whole file, and another length. */
#define HEADER "A....aeabi\0\1...."
#define HEADER_SIZE (sizeof(HEADER) - 1)
#define VENDOR_OFFSET 5
#define VENDOR_SIZE 7

enum {
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_CPU_ARCH_PROFILE = 7,
	TAG_COMPATIBILITY = 32, /* past it, a tag has text if it is odd */
};

static bool has_text(uint8_t tag)
{
	return tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME ||
	       (tag > TAG_COMPATIBILITY && tag % 2);
}

enum cs_etm_profile arm_attributes__profile(const uint8_t *bytes, size_t size)
{
	if (size < HEADER_SIZE || bytes[0] != HEADER[0] ||
	    memcmp(bytes + VENDOR_OFFSET, &HEADER[VENDOR_OFFSET], VENDOR_SIZE) != 0)
		return CS_ETM_PROFILE_A;
	/* The profile comes early, among tags and numbers that take a byte each. */
	for (size_t at = HEADER_SIZE; at + 1 < size; at += 2) {
		if (bytes[at] == TAG_CPU_ARCH_PROFILE && bytes[at + 1] == 'M')
			return CS_ETM_PROFILE_M;
		if (bytes[at] == TAG_CPU_ARCH_PROFILE)
			return bytes[at + 1] == 'R' ? CS_ETM_PROFILE_R : CS_ETM_PROFILE_A;
		if (has_text(bytes[at]))
			at += strnlen((const char *)bytes + at + 1, size - at - 1);
	}
	return CS_ETM_PROFILE_A;
}
