// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/snapshot.h"

#include <unistd.h>

#include "cs-etm-decoder/frames.h"
#include "cs-etm-input/capture/capture.h"
#include "cs-etm-input/capture/registers.h"
#include "cs-etm-input/capture/snapshot-dumps.h"
#include "cs-etm-input/capture/snapshot-path.h"

#define ROOT_FILE "snapshot.ini"
#define MAX_INI_BYTES (16u << 20) /* of all the files together */
#define MAX_DEVICES (4 * CS_ETM_MAX_CPUS)
#define SOFTWARE_TRACE_ID_SHIFT 16 /* in ITMTCR and STMTCSR */

struct snapshot_device {
	const char *file, *name;
	struct ini ini;
	int32_t cpu; /* a core's place among the cores; -1 for other devices */
	bool traced; /* a core whose source is known */
};

struct snapshot_buffer {
	const char *section, *name;
	enum cs_etm_framing framing;
	int32_t cpu; /* of its first source; -1 if nothing that we decode was traced into it */
};

struct snapshot {
	struct cs_etm_recording *recording;
	char *directory;
	struct ini root, trace;
	const char *trace_file;
	char *buffer_list;
	size_t ini_bytes;
	int32_t nr_cpus;
	ARRAY(struct snapshot_device) devices;
	struct key_map device_names; /* to 1 + the index of the first */
	struct key_map cores;	     /* the same for the core of a source, by the source's name */
	ARRAY(struct snapshot_buffer) buffers;
};

bool snapshot__detect(const char *directory)
{
	char path[PATH_MAX];

	return snapshot_path(directory, ROOT_FILE, path) && !access(path, F_OK);
}

static int snapshot__read_ini(struct snapshot *snapshot, const char *file, struct ini *ini)
{
	struct cs_etm_recording *recording = snapshot->recording;
	struct blob blob = {};
	char path[PATH_MAX];
	size_t bad_line = 0;
	int err = snapshot_path(snapshot->directory, file, path) ? blob__load(&blob, path) :
								   -ENAMETOOLONG;

	if (err)
		return recording__fail(recording, err, "cannot read %s: %s", file, file_error(err));
	snapshot->ini_bytes += blob.size;
	if (snapshot->ini_bytes > MAX_INI_BYTES)
		err = recording__fail(recording, -E2BIG, "with %s, its .ini files pass %u MiB",
				      file, MAX_INI_BYTES >> 20);
	else
		err = ini__parse(ini, blob.bytes, blob.size, &bad_line);
	blob__free(&blob);
	if (err == -EINVAL)
		recording__fail(recording, err, "%s, line %zu: expected [section] or key=value",
				file, bad_line);
	return err;
}

static int snapshot__lacks(struct snapshot *snapshot, const char *file, const char *section,
			   const char *key)
{
	return recording__fail(snapshot->recording, -EINVAL, "%s has no valid %s in [%s]", file,
			       key, section);
}

static bool device__is(const struct snapshot_device *device, const char *class)
{
	return !strcasecmp(ini__get(&device->ini, "device", "class") ?: "", class);
}

static int snapshot__read_device(struct snapshot *snapshot, const char *file)
{
	struct snapshot_device *device;
	struct key_entry *entry;
	int err;

	if (snapshot->devices.nr == MAX_DEVICES)
		return recording__fail(snapshot->recording, -E2BIG, "it has over %d devices",
				       MAX_DEVICES);
	if (array__push(&snapshot->devices, (struct snapshot_device){ .file = file, .cpu = -1 }))
		return -ENOMEM;
	device = array__last(&snapshot->devices);
	err = snapshot__read_ini(snapshot, file, &device->ini);
	if (err)
		return err;
	device->name = ini__get(&device->ini, "device", "name");
	if (!device->name)
		return snapshot__lacks(snapshot, file, "device", "name");
	if (device__is(device, "core"))
		device->cpu = snapshot->nr_cpus++;
	entry = ini_names__insert(&snapshot->device_names, "", device->name);
	if (entry && !entry->value)
		entry->value = snapshot->devices.nr;
	return entry ? 0 : -ENOMEM;
}

/* Debuggers call a capture from a trace port "coresight" too. */
static bool find_framing(const char *format, enum cs_etm_framing *framing)
{
	if (!strcasecmp(format, "source_data"))
		*framing = CS_ETM_FRAMING_NONE;
	else if (!strcasecmp(format, "dstream_coresight"))
		*framing = CS_ETM_FRAMING_DSTREAM;
	else
		*framing = CS_ETM_FRAMING_DETECT;
	return *framing != CS_ETM_FRAMING_DETECT || !strcasecmp(format, "coresight");
}

static int snapshot__read_buffer(struct snapshot *snapshot, const char *section)
{
	const char *format = ini__get(&snapshot->trace, section, "format") ?: "coresight";
	struct snapshot_buffer buffer = {
		.section = section,
		.name = ini__get(&snapshot->trace, section, "name"),
		.cpu = -1,
	};

	if (!buffer.name || !ini__get(&snapshot->trace, section, "file"))
		return snapshot__lacks(snapshot, snapshot->trace_file, section,
				       buffer.name ? "file" : "name");
	if (!find_framing(format, &buffer.framing))
		return recording__fail(
			snapshot->recording, -ENOTSUP,
			"%s: buffer %s has the format %s, not coresight, dstream_coresight or source_data",
			snapshot->trace_file, buffer.name, format);
	if (snapshot->buffers.nr == CS_ETM_MAX_CPUS)
		return recording__fail(snapshot->recording, -E2BIG, "it has over %d buffers",
				       CS_ETM_MAX_CPUS);
	return array__push(&snapshot->buffers, buffer);
}

static int snapshot__read_buffers(struct snapshot *snapshot)
{
	const char *sections = ini__get(&snapshot->trace, "trace_buffers", "buffers"), *section;
	char *list;
	int err = 0;

	if (!sections)
		return snapshot__lacks(snapshot, snapshot->trace_file, "trace_buffers", "buffers");
	snapshot->buffer_list = list = strdup(sections);
	if (!list)
		return -ENOMEM;
	while (!err && (section = ini_next_item(&list)))
		err = snapshot__read_buffer(snapshot, section);
	return err;
}

/* Sets @found to the buffer of @source, or NULL. Further ones would only repeat its trace. */
static int snapshot__find_buffer(struct snapshot *snapshot, const struct snapshot_device *source,
				 bool all_share_one, struct snapshot_buffer **found)
{
	const char *names = ini__get(&snapshot->trace, "source_buffers", source->name) ?: "";
	size_t length = strcspn(names, ",");

	*found = all_share_one ? snapshot->buffers.items : NULL;
	while (length && names[length - 1] == ' ')
		length--;
	if (!length)
		return 0;
	array_for_each(buffer, &snapshot->buffers)
		if (!strncasecmp(buffer->name, names, length) && !buffer->name[length]) {
			*found = buffer;
			return 0;
		}
	return recording__fail(snapshot->recording, -EINVAL, "%s: %s uses %s, which is no buffer",
			       snapshot->trace_file, source->name, names);
}

/* A type is a core's name or an architecture's, such as Cortex-M33, SC300 or ARMv8.1-M. */
static enum cs_etm_profile core_type__profile(const char *type)
{
	if (strcasestr(type, "-M") || !strncasecmp(type, "SC", strlen("SC")))
		return CS_ETM_PROFILE_M;
	return strcasestr(type, "-R") ? CS_ETM_PROFILE_R : CS_ETM_PROFILE_A;
}

/* One core may have several sources, on a line each. */
static int snapshot__pair_cores(struct snapshot *snapshot)
{
	array_for_each(line, &snapshot->trace.entries) {
		const struct key_entry *core =
			ini_names__find(&snapshot->device_names, "", line->key);
		struct key_entry *entry;

		if (!core || snapshot->devices.items[core->value - 1].cpu < 0 ||
		    strcasecmp(line->section, "core_trace_sources") != 0)
			continue;
		entry = ini_names__insert(&snapshot->cores, "", line->value);
		if (!entry)
			return -ENOMEM;
		entry->value = entry->value ?: core->value;
	}
	return 0;
}

/* Gives @unit the number and the profile of its core. A core's further sources get new numbers. */
static void snapshot__claim_core(struct snapshot *snapshot, const struct snapshot_device *source,
				 struct cs_etm_unit_opts *unit)
{
	const struct key_entry *entry = ini_names__find(&snapshot->cores, "", source->name);
	struct snapshot_device *core = entry ? &snapshot->devices.items[entry->value - 1] : NULL;

	unit->cpu = core && !core->traced ? core->cpu : snapshot->nr_cpus++;
	if (!core) {
		recording__warn(
			snapshot->recording, false,
			"%s gives %s none of the cores, so the dumps of its code may be left out",
			snapshot->trace_file, source->name);
		return;
	}
	core->traced = true;
	unit->profile = core_type__profile(ini__get(&core->ini, "device", "type") ?: "");
}

static int snapshot__read_registers(struct snapshot *snapshot, const struct snapshot_device *device,
				    bool framed, struct cs_etm_unit_opts *unit)
{
	for (const struct unit_register *each = protocol__registers(unit->protocol); each->name;
	     each++) {
		const char *text = ini__get(&device->ini, "regs", each->name);
		uint64_t value = 0;
		bool valid = (!text && each->optional) || ini_number(text, &value);

		if (each->field == REGISTER_FIELD(trace_id)) {
			value %= NR_TRACE_IDS;
			/* Only frames need a true ID. */
			if (!value || value > LAST_TRACE_ID) {
				valid &= !framed;
				value = 1;
			}
		}
		if (!valid)
			return snapshot__lacks(snapshot, device->file, "regs", each->name);
		*unit_opts__field(unit, each->field) = value;
	}
	return 0;
}

/* CS_ETM_PROTOCOL_OTHER for all that is no instruction trace. */
static enum cs_etm_protocol find_protocol(const char *type)
{
	static const struct {
		const char *start;
		enum cs_etm_protocol protocol;
	} types[] = {
		{ "ETM3", CS_ETM_PROTOCOL_ETM3 }, { "PTM", CS_ETM_PROTOCOL_PTM },
		{ "PFT", CS_ETM_PROTOCOL_PTM },	  { "ETM4", CS_ETM_PROTOCOL_ETM4 },
		{ "ETE", CS_ETM_PROTOCOL_ETE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strncasecmp(type, types[i].start, strlen(types[i].start)))
			return types[i].protocol;
	return CS_ETM_PROTOCOL_OTHER;
}

/* Whether another source's trace in the same buffer could not be told from that of @unit. */
static bool snapshot__clashes(const struct snapshot *snapshot, const struct cs_etm_unit_opts *unit)
{
	bool framed = snapshot->buffers.items[unit->sink - 1].framing != CS_ETM_FRAMING_NONE;

	array_for_each(other, &snapshot->recording->capture->units)
		if (other->sink == unit->sink && (!framed || other->trace_id == unit->trace_id))
			return true;
	return false;
}

static int snapshot__read_unit(struct snapshot *snapshot, const struct snapshot_device *device,
			       struct snapshot_buffer *buffer, struct cs_etm_unit_opts *unit)
{
	int err = snapshot__read_registers(snapshot, device, buffer->framing != CS_ETM_FRAMING_NONE,
					   unit);

	if (err)
		return err;
	if (snapshot__clashes(snapshot, unit))
		return recording__fail(snapshot->recording, -EINVAL,
				       "%s: the trace of %s cannot be told from another's in %s",
				       device->file, device->name, buffer->name);
	snapshot__claim_core(snapshot, device, unit);
	if (unit->cpu >= CS_ETM_MAX_CPUS)
		return recording__fail(snapshot->recording, -E2BIG, "it has over %d CPUs",
				       CS_ETM_MAX_CPUS);
	if (buffer->cpu < 0)
		buffer->cpu = unit->cpu;
	return array__push(&snapshot->recording->capture->units, *unit);
}

/* The bytes of an ITM or an STM are no loss, if its trace ID is known. */
static int snapshot__read_other_source(struct snapshot *snapshot,
				       const struct snapshot_device *device,
				       struct cs_etm_unit_opts *source)
{
	const struct ini *ini = &device->ini;
	uint64_t control = 0;

	ini_number(ini__get(ini, "regs", "ITMTCR") ?: ini__get(ini, "regs", "STMTCSR"), &control);
	source->trace_id = (control >> SOFTWARE_TRACE_ID_SHIFT) % NR_TRACE_IDS;
	if (source->trace_id && source->trace_id <= LAST_TRACE_ID)
		return snapshot__clashes(snapshot, source) ?
			       0 :
			       array__push(&snapshot->recording->capture->units, *source);
	recording__warn(snapshot->recording, false,
			"skipped the source %s: %s is not instruction trace", device->name,
			ini__get(ini, "device", "type") ?: "a source with no type");
	return 0;
}

/* Reads the sources of instruction trace, or with @others the rest. */
static int snapshot__read_source(struct snapshot *snapshot, const struct snapshot_device *device,
				 bool all_share_one, bool others)
{
	struct cs_etm_unit_opts unit = {
		.size = sizeof(unit),
		.protocol = find_protocol(ini__get(&device->ini, "device", "type") ?: ""),
	};
	struct snapshot_buffer *buffer;
	int err;

	if (!device__is(device, "trace_source") ||
	    others != (unit.protocol == CS_ETM_PROTOCOL_OTHER))
		return 0;
	err = snapshot__find_buffer(snapshot, device, all_share_one, &buffer);
	if (err || !buffer)
		return err;
	unit.sink = buffer - snapshot->buffers.items + 1;
	return others ? snapshot__read_other_source(snapshot, device, &unit) :
			snapshot__read_unit(snapshot, device, buffer, &unit);
}

static int snapshot__read_sources(struct snapshot *snapshot)
{
	/* With one buffer, a snapshot need not say who uses it. */
	bool all_share_one = snapshot->buffers.nr == 1;
	int err = snapshot__pair_cores(snapshot);

	array_for_each(entry, &snapshot->trace.entries) {
		if (strcasecmp(entry->section, "source_buffers") != 0)
			continue;
		all_share_one = false;
		if (!ini_names__find(&snapshot->device_names, "", entry->key))
			recording__warn(snapshot->recording, false,
					"skipped the source %s: no device has that name",
					entry->key);
	}
	array_for_each(device, &snapshot->devices)
		err = err ?: snapshot__read_source(snapshot, device, all_share_one, false);
	if (!err && !snapshot->recording->capture->units.nr)
		return recording__fail(snapshot->recording, -ENODATA,
				       "it holds no trace from an ETM, PTM or ETE");
	array_for_each(device, &snapshot->devices)
		err = err ?: snapshot__read_source(snapshot, device, all_share_one, true);
	return err;
}

static int snapshot__read(struct snapshot *snapshot)
{
	int err = snapshot__read_ini(snapshot, ROOT_FILE, &snapshot->root);

	array_for_each(entry, &snapshot->root.entries)
		if (!err && !strcasecmp(entry->section, "device_list"))
			err = snapshot__read_device(snapshot, entry->value);
	if (err)
		return err;
	snapshot->trace_file = ini__get(&snapshot->root, "trace", "metadata");
	if (!snapshot->trace_file)
		return snapshot__lacks(snapshot, ROOT_FILE, "trace", "metadata");
	err = snapshot__read_ini(snapshot, snapshot->trace_file, &snapshot->trace);
	err = err ?: snapshot__read_buffers(snapshot);
	return err ?: snapshot__read_sources(snapshot);
}

/* Traced code may lie in the memory of a traced core, or of any device that is no core. */
static int snapshot__add_memory(const struct snapshot *snapshot)
{
	struct snapshot_dumps dumps = { snapshot->recording, .directory = snapshot->directory };
	int err = 0;

	array_for_each(device, &snapshot->devices)
		if (!err && (device->traced || device->cpu < 0))
			err = snapshot_dumps__read(&dumps, &device->ini, device->file);
	err = err ?: snapshot_dumps__map(&dumps, &snapshot->recording->capture->memory);
	snapshot_dumps__free(&dumps);
	return err;
}

static int snapshot__add_file(const struct snapshot *snapshot, const char *file,
			      struct cs_etm_trace_opts *part)
{
	struct cs_etm_recording *recording = snapshot->recording;
	char path[PATH_MAX];

	part->fd = snapshot_path(snapshot->directory, file, path) ?
			   open_regular_file(path, &part->length) :
			   -ENAMETOOLONG;
	if (part->fd < 0)
		return recording__fail(recording, part->fd, "cannot read %s: %s", file,
				       file_error(part->fd));
	return recording__keep_fd(recording, part->fd) ?:
		       array__push(&recording->capture->buffers, *part);
}

/* A buffer may be split over several files. */
static int snapshot__add_buffer(const struct snapshot *snapshot,
				const struct snapshot_buffer *buffer)
{
	char *files = strdup(ini__get(&snapshot->trace, buffer->section, "file")), *list = files;
	struct cs_etm_trace_opts part = { .size = sizeof(part),
					  .cpu = buffer->cpu,
					  .framing = buffer->framing };
	int err = files ? 0 : -ENOMEM;

	for (const char *file; !err && (file = ini_next_item(&list));) {
		err = snapshot__add_file(snapshot, file, &part);
		part.flags |= part.length ? CS_ETM_TRACE_CONTINUES : 0;
	}
	free(files);
	return err;
}

static void snapshot__free(struct snapshot *snapshot)
{
	array_for_each(device, &snapshot->devices)
		ini__free(&device->ini);
	array__free(&snapshot->devices);
	array__free(&snapshot->buffers);
	key_map__free(&snapshot->cores, NULL);
	key_map__free(&snapshot->device_names, NULL);
	ini__free(&snapshot->root);
	ini__free(&snapshot->trace);
	free(snapshot->buffer_list);
	free(snapshot->directory);
}

int snapshot__load(struct cs_etm_recording *recording)
{
	struct snapshot snapshot = {
		.recording = recording,
		.directory = realpath(recording->directory, NULL),
	};
	int err = snapshot.directory ? snapshot__read(&snapshot) : -errno;

	err = err ?: snapshot__add_memory(&snapshot);
	array_for_each(buffer, &snapshot.buffers)
		if (!err && buffer->cpu >= 0)
			err = snapshot__add_buffer(&snapshot, buffer);
	snapshot__free(&snapshot);
	return err;
}
