// SPDX-License-Identifier: GPL-2.0
/*
 * The session's first pass. perf_session__peek_events() will not do: it reads neither pipes nor
 * compressed records, and trusts every size.
 */
#include "cs-etm-perf/module.h"

#include <internal/lib.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <linux/stringify.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/compress.h"
#include "util/data.h"
#include "util/dso.h"
#include "util/evlist.h"
#include "util/evsel.h"

#define MAX_RECORD 0x10000
#define READ_SIZE 0x2000 /* little, as most of a file is AUX bytes to skip */
#define COPY_SIZE 0x40000
#define UNPACK_ALIGNMENT 0x1000 /* newer perfs refuse a header whose size to unpack lacks it */
#define RECORD_COMPRESSED2 83	/* newer than perf 6.12 */

/* The command's limits on what compressed records unpack to. */
#define MAX_RATIO 200
#define RATIO_SLACK (64 << 20)

#ifdef HAVE_FILE_USE_STDIO
#define uses_stdio(data) ((data)->file.use_stdio)
#else
#define uses_stdio(data) ((data)->use_stdio)
#endif

/* Bytes that hold whole records, but for a last one that may be cut. */
struct window {
	u8 *bytes;
	size_t at, end, room;
};

struct reader {
	struct etm_module *etm;
	int fd;
	u64 offset, end; /* of the next record, and of the last */
	struct window file, unpacked;
	struct zstd_data zstd;
	u64 allowance; /* what more may be unpacked */
};

static union perf_event *window__record(const struct window *w)
{
	union perf_event *record = (void *)(w->bytes + w->at);
	size_t left = w->end - w->at;

	return left >= sizeof(record->header) && left >= record->header.size ? record : NULL;
}

/* The record at the reader's offset; NULL at the end, or if it is cut. */
static union perf_event *reader__record(struct reader *r)
{
	struct window *w = &r->file;

	for (size_t size = READ_SIZE; !window__record(w) && size <= MAX_RECORD; size *= 8) {
		ssize_t got =
			pread(r->fd, w->bytes, min_t(u64, size, r->end - r->offset), r->offset);

		w->at = 0;
		w->end = got > 0 ? got : 0;
	}
	return window__record(w);
}

static void reader__skip(struct reader *r, u64 size)
{
	r->offset += min(size, r->end - r->offset);
	r->file.at += min_t(u64, size, r->file.end - r->file.at);
}

/* A cut file has lost the feature that tells perf how much room a record needs to unpack. */
static void note_unpacked_size(struct perf_header *header, size_t size)
{
	if (size > header->env.comp_mmap_len)
		header->env.comp_mmap_len = roundup(size, UNPACK_ALIGNMENT);
	if (perf_header__has_feat(header, HEADER_COMPRESSED))
		return;
	header->env.comp_type = PERF_COMP_ZSTD;
	perf_header__set_feat(header, HEADER_COMPRESSED);
}

static int reader__add_compressed(struct reader *r, union perf_event *record)
{
	size_t size = record->header.size - sizeof(record->header), unpacked;
	struct window *w = &r->unpacked;
	u64 *packed = (u64 *)record + 1;
	int err = 0;

	if (record->header.type == RECORD_COMPRESSED2 && size >= sizeof(*packed)) {
		size = min_t(u64, *packed, size - sizeof(*packed));
		packed++;
	}
	if (!w->bytes) {
		w->room = RATIO_SLACK + MAX_RECORD;
		w->bytes = malloc(w->room);
		if (!w->bytes)
			return -ENOMEM;
	}
	memmove(w->bytes, w->bytes + w->at, w->end - w->at);
	w->end -= w->at;
	w->at = 0;
	unpacked =
		zstd_decompress_stream(&r->zstd, packed, size, w->bytes + w->end, w->room - w->end);
	w->end += unpacked;
	r->allowance += MAX_RATIO * size;
	if (unpacked > r->allowance || w->end == w->room) {
		r->etm->why = "its compressed records unpack to over " __stringify(
			MAX_RATIO) " times their size";
		return -E2BIG;
	}
	r->allowance -= unpacked;
	note_unpacked_size(&r->etm->perf->header, unpacked);

	while (!err && (record = window__record(w)) &&
	       record->header.size >= sizeof(record->header)) {
		err = cs_etm_session__add_record(r->etm->session, record);
		w->at += record->header.size;
	}
	return err;
}

/* Adds @record, and steps over it and whatever follows it. */
static int reader__add(struct reader *r, union perf_event *record)
{
	struct cs_etm_session *session = r->etm->session;
	u64 size = record->header.size, payload = 0;
	int err;

	switch (record->header.type) {
	case PERF_RECORD_AUXTRACE:
		if (size >= sizeof(record->auxtrace))
			payload = record->auxtrace.size;
		/* perf would take it for an error of number 0, and try the record again for ever. */
		if (payload > INT64_MAX) {
			r->etm->why = "a trace buffer has an impossible size";
			return -EINVAL;
		}
		payload = min_t(u64, payload, r->end - r->offset - size);
		err = cs_etm_session__add_aux(session, record, r->fd, r->offset + size, payload);
		break;
	case PERF_RECORD_HEADER_TRACING_DATA:
		if (size >= sizeof(record->header) + sizeof(record->tracing_data.size))
			payload = PERF_ALIGN((u64)record->tracing_data.size, sizeof(u64));
		err = 0;
		break;
	case PERF_RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		err = reader__add_compressed(r, record);
		break;
	default:
		err = cs_etm_session__add_record(session, record);
	}
	reader__skip(r, size + payload);
	return err;
}

/* Stops quietly at a broken record: perf reports it on getting there. */
static int add_records(struct etm_module *etm, u64 offset, u64 size)
{
	struct reader r = { .etm = etm,
			    .fd = perf_data__fd(etm->perf->data),
			    .offset = offset,
			    .allowance = RATIO_SLACK };
	union perf_event *record;
	struct stat st;
	int err = 0;

	if (fstat(r.fd, &st))
		return -errno;
	r.end = offset + min_t(u64, size, max_t(u64, st.st_size, offset) - offset);
	r.file.bytes = malloc(MAX_RECORD);
	if (!r.file.bytes)
		return -ENOMEM;

	zstd_init(&r.zstd, 0);
	while (!err && (record = reader__record(&r)) &&
	       record->header.size >= sizeof(record->header))
		err = reader__add(&r, record);
	/* The one break that perf takes for the end of a pipe. */
	if (!err && perf_data__is_pipe(etm->perf->data) && r.offset < r.end &&
	    r.end - r.offset < sizeof(record->header))
		pr_warning("WARNING: %s is cut short; reading what it holds.\n",
			   etm->perf->data->path);
	zstd_fini(&r.zstd);
	free(r.unpacked.bytes);
	free(r.file.bytes);
	return err;
}

static int copy_rest(struct perf_data *data, int to)
{
	FILE *stream = uses_stdio(data) ? data->file.fptr : NULL;
	void *bytes = malloc(COPY_SIZE);
	ssize_t got = 1;
	int err = 0;

	if (!bytes)
		return -ENOMEM;
	while (got > 0 && !err) {
		got = stream ? (ssize_t)fread(bytes, 1, COPY_SIZE, stream) :
			       read(perf_data__fd(data), bytes, COPY_SIZE);
		if (got < 0 || (stream && ferror(stream)) || writen(to, bytes, got) != got)
			err = -(errno ?: EIO);
	}
	if (stream)
		clearerr(stream);
	free(bytes);
	return err;
}

/* Moves what is left of a pipe into a temporary file, and has perf read that instead. */
static int spool(struct perf_data *data)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp";
	char path[PATH_MAX];
	int fd, err;

	scnprintf(path, sizeof(path), "%s/perf-cs-etm-XXXXXX", directory);
	fd = mkstemp(path);
	if (fd < 0) {
		err = -errno;
	} else {
		unlink(path);
		err = copy_rest(data, fd);
		if (!err && (lseek(fd, 0, SEEK_SET) || dup2(fd, perf_data__fd(data)) < 0))
			err = -errno;
		close(fd);
	}
	if (err)
		pr_err("cs-etm: cannot keep the piped input in %s; TMPDIR names another place\n",
		       directory);
	return err;
}

/* The ID_INDEX record of a pipe has gone by, but perf noted what it said. */
static int add_id_index(struct etm_module *etm, const struct evsel *evsel)
{
	int err = 0;

	for (u32 i = 0; i < evsel->core.ids && !err; i++) {
		struct perf_sample_id *sid = evlist__id2sid(etm->perf->evlist, evsel->core.id[i]);
		struct {
			struct perf_event_header header;
			u64 nr;
			struct id_index_entry entry;
		} record = { { .type = PERF_RECORD_ID_INDEX, .size = sizeof(record) }, .nr = 1 };

		/* No entry has thread 0, so the record has yet to come. */
		if (!sid || !sid->tid)
			continue;
		record.entry = (struct id_index_entry){ sid->id, sid->idx, sid->cpu.cpu, sid->tid };
		err = cs_etm_session__add_record(etm->session, &record);
	}
	return err;
}

static int add_pipe(struct etm_module *etm, const union perf_event *info)
{
	struct perf_record_time_conv time_conv = etm->perf->time_conv;
	struct perf_data *data = etm->perf->data;
	struct evsel *evsel;
	off_t offset;
	int err = 0;

	evlist__for_each_entry(etm->perf->evlist, evsel)
		err = err ?: add_id_index(etm, evsel);
	time_conv.header.size = min_t(size_t, time_conv.header.size, sizeof(time_conv));
	if (!err && time_conv.header.size)
		err = cs_etm_session__add_record(etm->session, &time_conv);
	err = err ?: cs_etm_session__add_record(etm->session, info);
	if (err)
		return err;

	/* What was piped into a file can be read where it is. */
	offset = uses_stdio(data) ? ftello(data->file.fptr) :
				    lseek(perf_data__fd(data), 0, SEEK_CUR);
	if (offset < 0) {
		offset = 0;
		err = spool(data);
	}
	return err ?: add_records(etm, offset, UINT64_MAX);
}

int etm_module__skip_payload(struct etm_module *etm, u64 size)
{
	struct perf_data *data = etm->perf->data;

	if (uses_stdio(data))
		return fseeko(data->file.fptr, size, SEEK_CUR) ? -errno : 0;
	return lseek(perf_data__fd(data), size, SEEK_CUR) < 0 ? -errno : 0;
}

static int add_build_id(struct dso *dso, struct machine *machine __maybe_unused, void *session)
{
	if (!dso__has_build_id(dso))
		return 0;
	return cs_etm_session__add_build_id(session, dso__long_name(dso), dso__bid(dso)->data,
					    dso__bid(dso)->size);
}

int etm_module__look_ahead(struct etm_module *etm, const union perf_event *info)
{
	struct perf_session *perf = etm->perf;
	struct evsel *evsel;
	int err = machine__for_each_dso(&perf->machines.host, add_build_id, etm->session);

	evlist__for_each_entry(perf->evlist, evsel)
		err = err   ?:
			      cs_etm_session__add_event(etm->session, &evsel->core.attr,
							sizeof(evsel->core.attr), evsel->core.id,
							evsel->core.ids);
	if (err)
		return err;
	if (perf_data__is_pipe(perf->data))
		return add_pipe(etm, info);
	/* A cut file has no features. perf stops before its last, partial buffer, but we need not. */
	if (bitmap_empty(perf->header.adds_features, HEADER_FEAT_BITS))
		return add_records(etm, perf->header.data_offset, UINT64_MAX);
	return add_records(etm, perf->header.data_offset, perf->header.data_size);
}
