// SPDX-License-Identifier: GPL-2.0
/* The public way to describe a machine without perf's records. */
#include <cs-etm/machine.h>

#include "cs-etm-decoder/unit-defaults.h"
#include "cs-etm-session/session.h"

static int refuse(struct cs_etm_session *session, int err, const char *why)
{
	session->pipeline.why = why;
	return err;
}

int cs_etm_session__add_unit(struct cs_etm_session *session, const struct cs_etm_unit_opts *opts)
{
	struct units *units = &session->machine.units;
	struct cs_etm_unit_opts unit;
	int err = copy_opts(&unit, sizeof(unit), opts) ?: session__prepare_to_add(session);

	if (err)
		return err;
	if (unit.protocol > CS_ETM_PROTOCOL_OTHER || unit.profile > CS_ETM_PROFILE_M ||
	    unit.trace_id > LAST_TRACE_ID || unit.flags)
		return refuse(session, -EINVAL,
			      "a unit has no such protocol, profile, trace ID or flag");
	if (unit.protocol == CS_ETM_PROTOCOL_OTHER)
		return units__add_other_source(units, unit.trace_id, unit.sink);
	if (unit.cpu < 0 || unit.cpu >= CS_ETM_MAX_CPUS)
		return refuse(session, -E2BIG, "CPUs are numbered from 0 to 4095, the limit");
	if (units__of_cpu(units, unit.cpu))
		return refuse(session, -EEXIST, "two trace units have the same CPU");
	unit_opts__set_defaults(&unit);
	return units__add(units, &unit) ?:
					  units__announce(units, unit.cpu, unit.trace_id, unit.sink);
}

static int give_bytes(void *context, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	const struct cs_etm_mapping_opts *mapping = context;

	(void)binary;
	return cs_etm_image__add(image, mapping->offset, mapping->bytes, mapping->length);
}

int cs_etm_session__add_mapping(struct cs_etm_session *session,
				const struct cs_etm_mapping_opts *opts)
{
	struct machine *machine = &session->machine;
	struct cs_etm_binary like = { .pid = -1 };
	struct cs_etm_mapping_opts mapping;
	struct binary *binary;
	int err = copy_opts(&mapping, sizeof(mapping), opts) ?: session__prepare_to_add(session);

	if (err)
		return err;
	if (!mapping.path && !mapping.bytes)
		return refuse(session, -EINVAL, "a mapping has neither a path nor bytes");
	if (mapping.kind > CS_ETM_BINARY_KSYMBOL || mapping.flags & ~CS_ETM_MAPPING_FLAT)
		return refuse(session, -EINVAL, "a mapping has no such kind or flag");
	like.path = mapping.path ?: "[memory]";
	like.kind = mapping.kind;
	like.anchor = mapping.kind == CS_ETM_BINARY_KERNEL ? "_text" : NULL;
	if (mapping.bytes || mapping.flags || mapping.kind != CS_ETM_BINARY_FILE) {
		like.address = mapping.address - mapping.offset;
		like.size = mapping.offset + mapping.length;
	}
	binary = binaries__intern(&machine->binaries, &like);
	if (binary && mapping.bytes && binary->opened)
		return refuse(session, -EEXIST,
			      "other bytes of that name were mapped there before");
	if (!binary)
		return -ENOMEM;
	if (mapping.bytes)
		binaries__open(&(struct binaries){ .open_image = give_bytes, .context = &mapping },
			       binary);
	return spaces__map(&machine->spaces, &machine->spaces.kernel, 0, mapping.address,
			   mapping.length, mapping.offset, binary);
}

int cs_etm_session__add_trace(struct cs_etm_session *session, const struct cs_etm_trace_opts *opts)
{
	static const uint8_t framings[] = {
		[CS_ETM_FRAMING_DETECT] = FRAMING_UNKNOWN,
		[CS_ETM_FRAMING_MEMORY] = FRAMING_MEMORY,
		[CS_ETM_FRAMING_PORT] = FRAMING_PORT,
		[CS_ETM_FRAMING_DSTREAM] = FRAMING_DSTREAM,
		[CS_ETM_FRAMING_NONE] = FRAMING_NONE,
	};
	/* It has no time, so it comes after every record. */
	struct fragment fragment = { .time = UINT64_MAX, .pid = -1, .tid = -1 };
	struct cs_etm_trace_opts trace;
	struct buffer buffer;
	int err = copy_opts(&trace, sizeof(trace), opts) ?: session__prepare_to_add(session);

	if (err)
		return err;
	if (trace.framing >= ARRAY_SIZE(framings) ||
	    trace.flags & ~(CS_ETM_TRACE_WRAPPED | CS_ETM_TRACE_CONTINUES))
		return refuse(session, -EINVAL, "trace has no such framing or flag");
	if (!units__of_cpu(&session->machine.units, trace.cpu))
		return refuse(session, -EINVAL, "trace was added for a CPU that has no unit");
	buffer = (struct buffer){ .size = trace.length,
				  .bytes = trace.bytes,
				  .file_offset = trace.offset,
				  .fd = trace.fd };
	fragment.cpu = trace.cpu;
	fragment.framing = framings[trace.framing];
	fragment.wrapped = trace.flags & CS_ETM_TRACE_WRAPPED;
	err = rings__append(&session->machine.rings, &fragment, &buffer,
			    trace.flags & CS_ETM_TRACE_CONTINUES);
	if (err == -EINVAL)
		return refuse(session, err, "trace continues nothing that is still to be decoded");
	session->pipeline.totals.aux_bytes += trace.length;
	return err;
}
