/* SPDX-License-Identifier: GPL-2.0 */
/* What cs_etm_recording__open() must be told of trace that no perf recorded. */
#ifndef CS_ETM_CAPTURE_H
#define CS_ETM_CAPTURE_H

#include <cs-etm/machine.h>

enum cs_etm_placement {
	CS_ETM_PLACE_AS_LINKED,
	CS_ETM_PLACE_AT, /* the address is that of flat bytes, or of an ELF file's first segment */
	CS_ETM_PLACE_SHIFTED, /* it is added to the link addresses, as KASLR's offset is */
};

/* An ELF file, or flat bytes. */
struct cs_etm_image_file {
	const char *path;
	uint64_t address;
	enum cs_etm_placement placement;
};

struct cs_etm_register {
	const char *name; /* such as "TRCCONFIGR" or "ETMCR" */
	uint64_t value;
};

/* What is left out is worked out from the images and the trace. */
struct cs_etm_capture_opts {
	size_t size;
	/* The code. A later image lies over an earlier one, and over a snapshot's dumps. */
	const struct cs_etm_image_file *images;
	size_t nr_images;

	/* The rest is for a raw buffer. The input is taken for one if it has a protocol or @sysfs. */
	const struct cs_etm_register *registers; /* of every unit */
	size_t nr_registers;
	const char *const *sysfs; /* the units' directories under /sys/bus/coresight/devices */
	size_t nr_sysfs;
	uint64_t wrap; /* the offset of the oldest byte, in the memory of a sink that wrapped */
	enum cs_etm_protocol protocol;
	enum cs_etm_profile profile;
	enum cs_etm_framing framing;
	bool has_protocol, has_profile;
	bool force; /* only warns if the trace does not fit the settings or the images */
};

#endif
