// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/registers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define ETMIDR_PTM 0x300
#define TRCDEVARCH_ARCHITECTURE 0xffff
#define TRCDEVARCH_ETE 0x5a13
#define TRACE_ID_MASK 0x7f

static const struct unit_register etm3_registers[] = {
	{ "ETMCR", "mgmt/etmcr", REGISTER_FIELD(config), false },
	{ "ETMTRACEIDR", "mgmt/etmtraceidr", REGISTER_FIELD(trace_id), false },
	{ "ETMCCER", "mgmt/etmccer", REGISTER_FIELD(idr0), false },
	{ "ETMIDR", "mgmt/etmidr", REGISTER_FIELD(idr1), false },
	{},
};

static const struct unit_register etm4_registers[] = {
	{ "TRCCONFIGR", "mgmt/trcconfig", REGISTER_FIELD(config), false },
	{ "TRCTRACEIDR", "mgmt/trctraceid", REGISTER_FIELD(trace_id), false },
	{ "TRCIDR0", "trcidr/trcidr0", REGISTER_FIELD(idr0), false },
	{ "TRCIDR1", "trcidr/trcidr1", REGISTER_FIELD(idr1), false },
	{ "TRCIDR2", "trcidr/trcidr2", REGISTER_FIELD(idr2), false },
	{ "TRCIDR8", "trcidr/trcidr8", REGISTER_FIELD(idr8), true },
	{ "TRCAUTHSTATUS", "mgmt/trcauthstatus", REGISTER_FIELD(authstatus), true },
	{ "TRCDEVARCH", "mgmt/trcdevarch", REGISTER_FIELD(devarch), true },
	{},
};

const char *protocol__name(enum cs_etm_protocol protocol)
{
	static const char *const names[] = {
		[CS_ETM_PROTOCOL_ETM3] = "etm3",
		[CS_ETM_PROTOCOL_PTM] = "ptm",
		[CS_ETM_PROTOCOL_ETM4] = "etm4",
		[CS_ETM_PROTOCOL_ETE] = "ete",
	};

	return names[protocol];
}

const struct unit_register *protocol__registers(enum cs_etm_protocol protocol)
{
	return protocol__is_etm4(protocol) ? etm4_registers : etm3_registers;
}

const struct unit_register *protocol__find_register(enum cs_etm_protocol protocol, const char *name)
{
	for (const struct unit_register *each = protocol__registers(protocol); each->name; each++)
		if (!strcasecmp(each->name, name))
			return each;
	return NULL;
}

/* The size that sysfs gives a file is not that of its text, and a copy may be padded to it. */
static bool read_number(const char *directory, const char *file, uint32_t *number)
{
	char path[PATH_MAX], text[32] = "", *end;
	unsigned long long value;
	ssize_t got;
	int fd;

	if (snprintf(path, sizeof(path), "%s/%s", directory, file) >= (int)sizeof(path))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return false;
	got = read(fd, text, sizeof(text) - 1);
	close(fd);
	value = strtoull(text, &end, 0);
	if (got <= 0 || end == text || end[strspn(end, " \t\r\n")] || value > UINT32_MAX)
		return false;
	*number = value;
	return true;
}

int unit_opts__read_sysfs(struct cs_etm_unit_opts *unit, const char *directory,
			  struct cs_etm_recording *recording)
{
	uint32_t value;

	*unit = (struct cs_etm_unit_opts){ .size = sizeof(*unit), .cpu = -1 };
	if (read_number(directory, "trcidr/trcidr1", &value))
		unit->protocol = CS_ETM_PROTOCOL_ETM4;
	else if (!read_number(directory, "mgmt/etmidr", &value))
		return recording__fail(recording, -ENOENT,
				       "%s is no trace unit's sysfs directory: it has neither "
				       "trcidr/trcidr1 nor mgmt/etmidr",
				       directory);
	else if ((value & ETMIDR_PTM) == ETMIDR_PTM)
		unit->protocol = CS_ETM_PROTOCOL_PTM;

	for (const struct unit_register *each = protocol__registers(unit->protocol); each->name;
	     each++) {
		/* A unit that is not in use has no trace ID, and reading it fails. */
		bool optional = each->optional || each->field == REGISTER_FIELD(trace_id);

		if (!read_number(directory, each->sysfs, unit_opts__field(unit, each->field)) &&
		    !optional)
			return recording__fail(recording, -EINVAL, "cannot read a number in %s/%s",
					       directory, each->sysfs);
	}
	if ((unit->devarch & TRCDEVARCH_ARCHITECTURE) == TRCDEVARCH_ETE)
		unit->protocol = CS_ETM_PROTOCOL_ETE;
	unit->trace_id &= TRACE_ID_MASK;
	if (read_number(directory, "cpu", &value) && value < CS_ETM_MAX_CPUS)
		unit->cpu = (int32_t)value;
	return 0;
}
