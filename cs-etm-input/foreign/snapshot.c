// SPDX-License-Identifier: GPL-2.0
/* Reads a snapshot's .ini files into its devices, buffers and sources. */
#include "cs-etm-input/foreign/snapshot.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/foreign/foreign.h"
#include "cs-etm-input/images/blob.h"

#define ROOT_FILE "snapshot.ini"
#define MAX_INI_BYTES (16u << 20) /* of all the files together */
#define MAX_DEVICES (4 * CS_ETM_MAX_CPUS)
#define MAX_TRACE_ID 0x6f

/* clang-format off */
#define ETM3_REGISTERS 0x3030303030303030, 4, 4, { "ETMCR", "ETMTRACEIDR", "ETMCCER", "ETMIDR" }
#define ETM4_NAMES "TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", \
		   "TRCAUTHSTATUS"

static const struct source_protocol protocols[] = {
	{ "ETM3", ETM3_REGISTERS },
	{ "PTM", ETM3_REGISTERS },
	{ "PFT", ETM3_REGISTERS },
	{ "ETM4", 0x4040404040404040, 7, 5, { ETM4_NAMES } },
	{ "ETE", 0x5050505050505050, 8, 5, { ETM4_NAMES, "TRCDEVARCH" } },
};
/* clang-format on */

/* Respells @name, the last part of @path, as its directory has it. */
static void match_case(char *path, char *name)
{
	const struct dirent *entry;
	DIR *directory;

	if (!access(path, F_OK))
		return;
	name[-1] = '\0';
	directory = opendir(path);
	name[-1] = '/';
	if (!directory)
		return;
	while ((entry = readdir(directory)) && strcasecmp(entry->d_name, name) != 0)
		;
	if (entry)
		memcpy(name, entry->d_name, strlen(name));
	closedir(directory);
}

bool snapshot_path(const char *directory, const char *name, char path[PATH_MAX])
{
	const char *parent = name[0] == '/' ? "" : directory;

	if (snprintf(path, PATH_MAX, "%s/%s", parent, name + (name[0] == '/')) >= PATH_MAX)
		return false;
	if (!access(path, F_OK))
		return true;
	for (char *part = path + strlen(parent) + 1;; part++) {
		size_t length = strcspn(part, "/\\");
		bool last = !part[length];

		part[length] = '\0';
		match_case(path, part);
		if (last)
			return true;
		part += length;
		*part = '/';
	}
}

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
	else
		device->has_memory = true;
	return map__insert(&snapshot->device_names, ini_hash(device->name), 0) ? 0 : -ENOMEM;
}

static int snapshot__read_buffer(struct snapshot *snapshot, const char *section)
{
	const char *format = ini__get(&snapshot->trace, section, "format") ?: "coresight";
	struct snapshot_buffer buffer = {
		.section = section,
		.name = ini__get(&snapshot->trace, section, "name"),
		.raw = !strcasecmp(format, "source_data"),
		.cpu = -1,
	};

	if (!buffer.name || !ini__get(&snapshot->trace, section, "file"))
		return snapshot__lacks(snapshot, snapshot->trace_file, section,
				       buffer.name ? "file" : "name");
	if (!buffer.raw && strcasecmp(format, "coresight") != 0)
		return recording__fail(
			snapshot->recording, -ENOTSUP,
			"%s: buffer %s has the format %s, not coresight or source_data",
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

/* The number of the core that @source traced. A source without one of its own gets a new number. */
static int32_t snapshot__claim_cpu(struct snapshot *snapshot, const struct snapshot_device *source)
{
	array_for_each(core, &snapshot->devices) {
		const char *tracer;

		if (core->has_memory)
			continue;
		tracer = ini__get(&snapshot->trace, "core_trace_sources", core->name);
		if (tracer && !strcasecmp(tracer, source->name)) {
			core->has_memory = true;
			return core->cpu;
		}
	}
	recording__warn(snapshot->recording, false,
			"%s gives %s none of the cores, so the dumps of its code may be left out",
			snapshot->trace_file, source->name);
	return snapshot->nr_cpus++;
}

static int snapshot__read_registers(struct snapshot *snapshot, const struct snapshot_device *device,
				    bool raw, struct snapshot_source *source)
{
	const struct source_protocol *protocol = source->protocol;
	uint64_t *id = &source->registers[TRACE_ID_REGISTER];

	for (size_t i = 0; i < protocol->nr_registers; i++) {
		const char *value = ini__get(&device->ini, "regs", protocol->registers[i]);

		if ((value || i < protocol->nr_required) &&
		    !ini_number(value, &source->registers[i]))
			return snapshot__lacks(snapshot, device->file, "regs",
					       protocol->registers[i]);
	}
	*id &= 0x7f;
	if (*id && *id <= MAX_TRACE_ID)
		return 0;
	/* Only frames need a true ID. */
	*id = 1;
	return raw ? 0 :
		     snapshot__lacks(snapshot, device->file, "regs",
				     protocol->registers[TRACE_ID_REGISTER]);
}

static const struct source_protocol *find_protocol(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (!strncasecmp(type, protocols[i].type, strlen(protocols[i].type)))
			return &protocols[i];
	return NULL;
}

/* Whether another source's trace in the same buffer could not be told from that of @source. */
static bool snapshot__clashes(const struct snapshot *snapshot, const struct snapshot_source *source)
{
	array_for_each(other, &snapshot->sources)
		if (other->buffer == source->buffer &&
		    (snapshot->buffers.items[source->buffer].raw ||
		     other->registers[TRACE_ID_REGISTER] == source->registers[TRACE_ID_REGISTER]))
			return true;
	return false;
}

static int snapshot__read_source(struct snapshot *snapshot, const struct snapshot_device *device,
				 bool all_share_one)
{
	const char *type = ini__get(&device->ini, "device", "type");
	struct snapshot_source source = { .protocol = find_protocol(type ?: "") };
	struct snapshot_buffer *buffer;
	int err;

	if (!source.protocol) {
		recording__warn(snapshot->recording, false,
				"skipped the source %s: %s is not instruction trace", device->name,
				type ?: "a source with no type");
		return 0;
	}
	err = snapshot__find_buffer(snapshot, device, all_share_one, &buffer);
	if (err || !buffer)
		return err;
	source.buffer = buffer - snapshot->buffers.items;
	err = snapshot__read_registers(snapshot, device, buffer->raw, &source);
	if (err)
		return err;
	if (snapshot__clashes(snapshot, &source))
		return recording__fail(snapshot->recording, -EINVAL,
				       "%s: the trace of %s cannot be told from another's in %s",
				       device->file, device->name, buffer->name);
	source.cpu = snapshot__claim_cpu(snapshot, device);
	if (source.cpu >= CS_ETM_MAX_CPUS)
		return recording__fail(snapshot->recording, -E2BIG, "it has over %d CPUs",
				       CS_ETM_MAX_CPUS);
	if (buffer->cpu < 0)
		buffer->cpu = source.cpu;
	return array__push(&snapshot->sources, source);
}

static int snapshot__read_sources(struct snapshot *snapshot)
{
	/* With one buffer, a snapshot need not say who uses it. */
	bool all_share_one = snapshot->buffers.nr == 1;
	int err = 0;

	array_for_each(entry, &snapshot->trace.entries) {
		if (strcasecmp(entry->section, "source_buffers") != 0)
			continue;
		all_share_one = false;
		if (!map__find(&snapshot->device_names, ini_hash(entry->key), 0))
			recording__warn(snapshot->recording, false,
					"skipped the source %s: no device has that name",
					entry->key);
	}
	array_for_each(device, &snapshot->devices)
		if (!err && device__is(device, "trace_source"))
			err = snapshot__read_source(snapshot, device, all_share_one);
	if (!err && !snapshot->sources.nr)
		return recording__fail(snapshot->recording, -ENODATA,
				       "it holds no trace from an ETM, PTM or ETE");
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

static void snapshot__free(struct snapshot *snapshot)
{
	array_for_each(device, &snapshot->devices)
		ini__free(&device->ini);
	array__free(&snapshot->devices);
	array__free(&snapshot->buffers);
	array__free(&snapshot->sources);
	map__free(&snapshot->device_names);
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

	recording->format = CS_ETM_FORMAT_SNAPSHOT;
	/* The dumps are all the memory there is, at whatever exception level. */
	recording->no_guests = true;
	err = err ?: snapshot__add_units(&snapshot);
	err = err ?: snapshot__add_memory(&snapshot);
	err = err ?: snapshot__add_trace(&snapshot);
	snapshot__free(&snapshot);
	return err;
}
