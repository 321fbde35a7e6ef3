// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/capture-options.h"

#include <unistd.h>

enum {
	FLAG_PROTOCOL = FLAG_CAPTURE,
	FLAG_IMAGE,
	FLAG_REGISTER,
	FLAG_SYSFS,
	FLAG_FRAMING,
	FLAG_WRAP,
	FLAG_CORE,
};

const struct flag capture_flags[] = {
	{ FLAG_PROTOCOL, "protocol", "NAME",
	  "the input is a raw buffer of etm3, ptm, etm4 or ete" },
	{ FLAG_IMAGE, "image", "FILE[@ADDRESS]",
	  "\ncode for a raw buffer or a snapshot: an ELF file or\n"
	  "flat bytes; repeat it. @+OFFSET shifts an ELF file" },
	{ FLAG_REGISTER, "register", "REG=VALUE",
	  "a register of the trace units, as TRCCONFIGR=0x11" },
	{ FLAG_SYSFS, "sysfs", "DIR", "take them from a copy of a unit's sysfs directory" },
	{ FLAG_FRAMING, "framing", "KIND", "auto (the default), memory, port, dstream or none" },
	{ FLAG_WRAP, "wrap", "OFFSET", "the buffer wrapped, and its oldest byte is there" },
	{ FLAG_CORE, "core", "KIND", "its profile, if no ELF file tells: a, r or m" },
	{},
};

/* A copy of @text up to @end, which lasts as long as the options. */
static const char *capture_options__cut(struct capture_options *capture, const char *text,
					const char *end)
{
	char *copy = strndup(text, end - text);

	need_memory(!copy || array__push(&capture->copies, copy));
	return copy;
}

/* Addresses and registers are often copied without their 0x: 08000000, 80000000 or ffff0000. */
static bool looks_hexadecimal(const char *text)
{
	size_t length = strlen(text);

	if (length < 2 || strspn(text, "0123456789abcdefABCDEF") < length)
		return false;
	return *text == '0' || strspn(text, "0123456789") < length ||
	       (length > strlen("10000") && !strcmp(text + length - 3, "000"));
}

static uint64_t parse_wide_number(const char *flag, const char *value)
{
	if (looks_hexadecimal(value))
		usage_error("%s: write a hexadecimal number with 0x, as 0x%s", flag, value);
	return parse_number(flag, value, 0, UINT64_MAX);
}

/* A file's own name may have an @ in it. */
static void capture_options__add_image(struct capture_options *capture, const char *value)
{
	struct cs_etm_image_file image = { .path = value };
	const char *at = strrchr(value, '@');

	if (at && !strchr(at, '/') && access(value, F_OK)) {
		bool shifted = at[1] == '+';

		image.path = capture_options__cut(capture, value, at);
		image.address = parse_wide_number("--image FILE@ADDRESS", at + 1 + shifted);
		image.placement = shifted ? CS_ETM_PLACE_SHIFTED : CS_ETM_PLACE_AT;
	}
	need_memory(array__push(&capture->images, image));
}

static void capture_options__add_register(struct capture_options *capture, const char *value)
{
	const char *equals = strchr(value, '=');
	struct cs_etm_register given;

	if (!equals || equals == value)
		usage_error("--register takes a name and a value, as TRCCONFIGR=0x11, not '%s'",
			    value);
	given.name = capture_options__cut(capture, value, equals);
	given.value = parse_wide_number("--register", equals + 1);
	need_memory(array__push(&capture->registers, given));
}

/* The lists follow the order of their enums. */
bool capture_options__set(struct capture_options *capture, int key, const char *value)
{
	static const char *const protocols[] = { "etm3", "ptm", "etm4", "ete", NULL };
	static const char *const framings[] = { "auto", "memory", "port", "dstream", "none", NULL };
	static const char *const profiles[] = { "a", "r", "m", NULL };
	struct cs_etm_capture_opts *opts = &capture->opts;

	switch (key) {
	case FLAG_PROTOCOL:
		opts->protocol = parse_choice("--protocol", value, protocols);
		opts->has_protocol = true;
		break;
	case FLAG_IMAGE:
		capture_options__add_image(capture, value);
		break;
	case FLAG_REGISTER:
		capture_options__add_register(capture, value);
		break;
	case FLAG_SYSFS:
		need_memory(array__push(&capture->sysfs, value));
		break;
	case FLAG_FRAMING:
		opts->framing = parse_choice("--framing", value, framings);
		break;
	case FLAG_WRAP:
		opts->wrap = parse_wide_number("--wrap", value);
		break;
	case FLAG_CORE:
		opts->profile = parse_choice("--core", value, profiles);
		opts->has_profile = true;
		break;
	case 'f':
		opts->force = true;
		break;
	default:
		return false;
	}
	return true;
}

void capture_options__finish(struct capture_options *capture)
{
	struct cs_etm_capture_opts *opts = &capture->opts;

	opts->size = sizeof(*opts);
	opts->images = capture->images.items;
	opts->nr_images = capture->images.nr;
	opts->registers = capture->registers.items;
	opts->nr_registers = capture->registers.nr;
	opts->sysfs = capture->sysfs.items;
	opts->nr_sysfs = capture->sysfs.nr;
}

void capture_options__free(struct capture_options *capture)
{
	array__free(&capture->images);
	array__free(&capture->registers);
	array__free(&capture->sysfs);
	array_for_each(copy, &capture->copies)
		free(*copy);
	array__free(&capture->copies);
}
