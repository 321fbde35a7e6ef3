// SPDX-License-Identifier: GPL-2.0
/*
 * The session's first pass. perf_session__peek_events() will not do: it reads neither pipes nor
 * compressed records, and trusts every size.
 */
#include "cs-etm-perf/module.h"

#include <linux/bitmap.h>
#include <unistd.h>

#include "util/data.h"
#include "util/dso.h"
#include "util/evlist.h"
#include "util/evsel.h"

#define UNPACK_ALIGNMENT 0x1000 /* newer perfs refuse a header whose size to unpack lacks it */

#ifdef HAVE_FILE_USE_STDIO
#define uses_stdio(data) ((data)->file.use_stdio)
#else
#define uses_stdio(data) ((data)->use_stdio)
#endif

/* A cut file has lost the feature that tells perf how much room a record needs to unpack. */
static void note_unpacked_size(struct perf_header *header, u64 size)
{
	/* The start of one more record may follow. */
	size += CS_ETM_MAX_RECORD_SIZE;
	if (size > header->env.comp_mmap_len)
		header->env.comp_mmap_len = roundup(size, UNPACK_ALIGNMENT);
	if (perf_header__has_feat(header, HEADER_COMPRESSED))
		return;
	header->env.comp_type = PERF_COMP_ZSTD;
	perf_header__set_feat(header, HEADER_COMPRESSED);
}

struct filler {
	struct perf_session *perf;
	struct cs_etm_session *session;
};

static int add_record(void *context, const struct cs_etm_record *record)
{
	const struct filler *filler = context;

	if (record->unpacked_size)
		note_unpacked_size(&filler->perf->header, record->unpacked_size);
	if (record->type != PERF_RECORD_AUXTRACE)
		return cs_etm_session__add_record(filler->session, record->bytes);
	return cs_etm_session__add_aux(filler->session, record->bytes, record->aux_fd,
				       record->aux_offset, record->aux_size);
}

static int64_t read_pipe(void *source, void *buffer, size_t size)
{
	struct perf_data *data = source;
	ssize_t got;

	if (!uses_stdio(data)) {
		got = read(perf_data__fd(data), buffer, size);
		return got < 0 ? -errno : got;
	}
	got = fread(buffer, 1, size, data->file.fptr);
	if (ferror(data->file.fptr))
		return -(errno ?: EIO);
	clearerr(data->file.fptr); /* perf reads on, from the copy */
	return got;
}

static int open_records(struct etm_module *etm)
{
	struct perf_header *header = &etm->perf->header;
	struct perf_data *data = etm->perf->data;
	struct cs_etm_recording_opts opts = { .size = sizeof(opts), .source = data };
	off_t offset = header->data_offset;
	u64 size = header->data_size;

	/* A cut file has no features. perf stops before its last, partial buffer, but we need not. */
	if (perf_data__is_pipe(data) || bitmap_empty(header->adds_features, HEADER_FEAT_BITS))
		size = UINT64_MAX;
	/* What was piped into a file can be read where it is. */
	if (perf_data__is_pipe(data))
		offset = uses_stdio(data) ? ftello(data->file.fptr) :
					    lseek(perf_data__fd(data), 0, SEEK_CUR);
	if (offset < 0)
		opts.read = read_pipe;
	return cs_etm_recording__open_records(perf_data__fd(data), offset, size, &opts,
					      &etm->recording);
}

/* The ID_INDEX record of a pipe has gone by, but perf noted what it said. */
static int add_id_index(const struct filler *filler, const struct evsel *evsel)
{
	int err = 0;

	for (u32 i = 0; i < evsel->core.ids && !err; i++) {
		struct perf_sample_id *sid =
			evlist__id2sid(filler->perf->evlist, evsel->core.id[i]);
		struct {
			struct perf_event_header header;
			u64 nr;
			struct id_index_entry entry;
		} record = { { .type = PERF_RECORD_ID_INDEX, .size = sizeof(record) }, .nr = 1 };

		/* No entry has thread 0, so the record has yet to come. */
		if (!sid || !sid->tid)
			continue;
		record.entry = (struct id_index_entry){ sid->id, sid->idx, sid->cpu.cpu, sid->tid };
		err = cs_etm_session__add_record(filler->session, &record);
	}
	return err;
}

/* Adds what perf has taken out of a pipe already. */
static int add_start_of_pipe(const struct filler *filler, const union perf_event *info)
{
	struct perf_record_time_conv time_conv = filler->perf->time_conv;
	struct evsel *evsel;
	int err = 0;

	evlist__for_each_entry(filler->perf->evlist, evsel)
		err = err ?: add_id_index(filler, evsel);
	time_conv.header.size = min_t(size_t, time_conv.header.size, sizeof(time_conv));
	if (!err && time_conv.header.size)
		err = cs_etm_session__add_record(filler->session, &time_conv);
	return err ?: cs_etm_session__add_record(filler->session, info);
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

int etm_module__look_ahead(struct etm_module *etm, const union perf_event *info,
			   struct cs_etm_session *session)
{
	struct filler filler = { etm->perf, session };
	bool piped = perf_data__is_pipe(etm->perf->data), first = !etm->recording;
	int err = machine__for_each_dso(&etm->perf->machines.host, add_build_id, session);
	struct evsel *evsel;

	evlist__for_each_entry(etm->perf->evlist, evsel)
		err = err   ?:
			      cs_etm_session__add_event(session, &evsel->core.attr,
							sizeof(evsel->core.attr), evsel->core.id,
							evsel->core.ids);
	if (!err && piped)
		err = add_start_of_pipe(&filler, info);
	if (err)
		return err;

	err = (first ? open_records(etm) : 0) ?:
		      cs_etm_recording__records(etm->recording, add_record, &filler);
	if (err && *cs_etm_recording__error(etm->recording))
		etm->why = cs_etm_recording__error(etm->recording);
	/* perf reports what is wrong with a file, but takes some cuts for the end of a pipe. */
	if (!err && piped && first && cs_etm_recording__warning(etm->recording, 0))
		pr_warning("cs-etm: %s: warning: %s\n", etm->perf->data->path,
			   cs_etm_recording__warning(etm->recording, 0));
	return err;
}
