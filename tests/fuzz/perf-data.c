// SPDX-License-Identifier: GPL-2.0
/* perf.data, through the reader, a whole session and inject's writer, and then read back. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-tool/inject/sideband.h"
#include "cs-etm-tool/time-order.h"
#include "tests/fuzz/fuzz.h"

#define MAX_OUTPUT (16 << 20)

struct job {
	struct decoding decoding;
	struct header header;
	struct output output;
	struct writer writer;
};

/* Every binary is the same short loop over and over, so that no path in the input is opened. */
static int open_image(void *context, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	static const uint32_t loop[] = {
		0xd503201f, /* nop */
		0x54000041, /* b.ne .+8 */
		0x94000002, /* bl .+8 */
		0xb4ffffa0, /* cbz x0, .-12 */
		0xd65f03c0, /* ret */
	};
	static uint32_t code[0x10000];

	(void)context;
	if (binary->index % 4 == 3)
		return -ENOENT;
	if (!code[0])
		for (size_t i = 0; i < ARRAY_SIZE(code); i++)
			code[i] = loop[i % ARRAY_SIZE(loop)];
	return cs_etm_image__add(image, 0, code, sizeof(code));
}

static size_t encode_sample(void *context, const struct cs_etm_sample *sample, void *record)
{
	const struct job *job = context;

	return cs_etm_events__encode(job->header.synthesized, sample, record);
}

static int write_records(void *context, const void *records, size_t size)
{
	struct job *job = context;

	writer__put(&job->writer, records, size);
	return writer__offset(&job->writer) > MAX_OUTPUT;
}

static bool wants_record(void *context, uint32_t type)
{
	(void)context;
	return sideband__keeps(type, false);
}

static int copy_record(void *context, const struct cs_etm_record *record)
{
	struct job *job = context;

	return sideband__copy(record, false, &job->header, job->decoding.session);
}

static int open_descriptor(int fd, struct cs_etm_recording **recording)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return cs_etm_recording__open(path, NULL, recording);
}

static int count_record(void *count, const struct cs_etm_record *record)
{
	*(uint64_t *)count += record->size;
	return 0;
}

/* However broken the input was, the records written must be whole. */
static void read_back(const struct job *job)
{
	struct cs_etm_recording *recording;
	uint64_t bytes = 0;

	if (!open_descriptor(job->output.fd, &recording)) {
		REQUIRE(!cs_etm_recording__records(recording, count_record, &bytes));
		REQUIRE(job->header.piped || !job->header.file.data.size ||
			bytes == job->header.file.data.size);
	}
	cs_etm_recording__close(recording);
}

static void inject(struct job *job, bool piped)
{
	static char name[] = "output";
	char *summary;

	job->output = (struct output){ .fd = memfd_create(name, 0),
				       .name = name,
				       .final_path = piped ? NULL : name };
	REQUIRE(!writer__init(&job->writer, &job->output));
	header__begin(&job->header, &job->writer);
	if (!decoding__replay(&job->decoding, wants_record, copy_record, job))
		cs_etm_session__flush(job->decoding.session, true);
	header__end(&job->header, &job->writer);
	read_back(job);
	if (!cs_etm_session__summary(job->decoding.session, &summary))
		free(summary);
	writer__exit(&job->writer);
	close(job->output.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct job job = {};
	struct cs_etm_recording **recording = &job.decoding.recording;
	struct cs_etm_session_opts opts = {
		.size = sizeof(opts),
		.output_context = &job,
		.encode = encode_sample,
		.write = write_records,
		.open_image = open_image,
		.jobs = 1,
	};
	int fd = memfd_create("input", 0);

	REQUIRE(write(fd, data, size) == (ssize_t)size);
	REQUIRE(!cs_etm_itrace__parse(size & 1 ? "i1000il16e" : "i50tybxgl4e", &opts, NULL));
	if (open_descriptor(fd, recording) ||
	    cs_etm_recording__new_session(*recording, &opts, &job.decoding.session))
		REQUIRE(*cs_etm_recording__error(*recording));
	else if (!header__init(&job.header, *recording, &opts))
		inject(&job, size & 2);
	header__exit(&job.header);
	decoding__close(&job.decoding);
	close(fd);
	return 0;
}
