// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/stream-ops.h"

#include <linux/perf_event.h>

#include "cs-etm-session/machine/owner.h"
#include "cs-etm-session/schedule/stream.h"

static struct stream *stream_of(struct queue *queue)
{
	return container_of(queue, struct stream, queue);
}

static uint8_t cpumode(const struct machine *machine, const struct context *context,
		       uint64_t address)
{
	bool kernel = context->level;

	if (context->level == UNKNOWN_LEVEL) {
		const struct mapping *mapping =
			spaces__find(&machine->spaces, context->view, address, NULL);

		kernel = mapping && mapping->binary->info.pid == -1;
	}
	if (spaces__is_guest(&machine->spaces, context->view))
		return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
	return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static struct synth_thread *thread_of(const struct source *source, struct task *task, int32_t tid)
{
	if (tid > 0)
		return &task->synth;
	return tid ? &source->unit->synth.unknown : &source->unit->synth.idle;
}

static int identify(struct queue *queue, uint64_t address, struct owner *owner)
{
	const struct context *context = &queue->context;
	const struct source *source = &stream_of(queue)->source;
	struct machine *machine = stream_of(queue)->pipeline->machine;
	int32_t tid = source__tid(source, context);
	struct task *task = tasks__find_or_admit(&machine->tasks, tid);
	bool guessed = source__guesses_thread(source, context);
	const struct life *life;

	if (!task)
		return -ENOMEM;
	stream_of(queue)->pipeline->totals.guessed_threads |= guessed;
	life = task__life(task, source__time(source, queue->ticks));
	*owner = (struct owner){ .thread = thread_of(source, task, tid),
				 .comm = tid ? task->comm : source->unit->idle.comm,
				 .latest_time = UINT64_MAX,
				 .pid = life->pid,
				 .tid = tid,
				 .cpu = source->cpu,
				 .guessed = guessed,
				 .view = context->view,
				 .program = spaces__program(&machine->spaces, context->view),
				 .cpumode = cpumode(machine, context, address) };
	/* An AUX record can come after its threads' end, when perf no longer knows their code. */
	if (machine->clock.kind != CS_ETM_CLOCK_KERNEL && life->until != UINT64_MAX)
		owner->latest_time = life->until - 1;
	return 0;
}

static uint64_t sample_time(struct queue *queue, uint64_t ticks)
{
	const struct source *source = &stream_of(queue)->source;
	uint64_t time = source__time(source, ticks);

	if (time == UINT64_MAX ||
	    (!source->machine->timed && source->machine->clock.kind != CS_ETM_CLOCK_KERNEL))
		return 0;
	/* A thread's time never goes back, so a damaged timestamp would spoil all that follow. */
	return source__is_after_end(source, time) ? source->fragment->begin : time;
}

/* NULL if it has none. Should memory run out, the gap is still counted under its cause. */
static struct gap_site *site_of(struct machine *machine, const struct gap *gap, bool kernel)
{
	uint64_t address = gap->contradicted ?: gap->address;
	const struct mapping *mapping;
	struct gap_site *site;

	machine->gap_sites.nr_malformed +=
		gap->cause == CS_ETM_LOSS_BAD_PACKET && !gap->contradicted;
	if (!gap->cause || address == UNKNOWN_ADDRESS)
		return NULL;
	mapping = spaces__find(&machine->spaces, gap->view, address, NULL);
	site = gap_sites__intern(
		&machine->gap_sites,
		&(struct gap_site){
			.binary = mapping ? mapping->binary : NULL,
			.info = { .cause = gap->cause,
				  .kernel = kernel,
				  .offset = mapping ? address - mapping->start + mapping->offset :
						      address,
				  .address = address,
				  .space = gap->view } });
	if (!site)
		return NULL;
	site->info.gaps++;
	site->contradictions +=
		gap->contradicted && !spaces__in_doubt(&machine->spaces, gap->view, address);
	return site;
}

static void note_gap(struct queue *queue, struct gap *gap)
{
	struct stream *stream = stream_of(queue);
	struct pipeline *pipeline = stream->pipeline;
	struct gap_site *site;

	if (gap->cause == CS_ETM_LOSS_NO_SYNC && stream->padding) {
		stream->padding -= min_u64(stream->padding, gap->bytes);
		gap->cause = CS_ETM_LOSS_NONE;
	} else if (gap->cause == CS_ETM_LOSS_NO_SYNC && stream->start_loss) {
		/* The gap itself has been told, and this is its size. */
		gap->cause = stream->start_loss;
		gap->continued = true;
	}
	if (!gap->continued) {
		stream->source.gap_site =
			site_of(pipeline->machine, gap,
				queue->context.level && queue->context.level != UNKNOWN_LEVEL);
		pipeline->losses[gap->cause].gaps += gap->cause || queue->previous.count;
	}
	pipeline->missed_mapping |= gap->cause == CS_ETM_LOSS_UNMAPPED;
	if (!gap->cause)
		return;
	pipeline->losses[gap->cause].bytes += gap->bytes;
	pipeline->totals.lost_bytes += gap->bytes;
	pipeline->machine->withdrawn += gap->withdrawn;
	pipeline->totals.doubtful_instructions += gap->withdrawn;
	site = stream->source.gap_site;
	if (!site)
		return;
	site->info.bytes += gap->bytes;
	if (site->binary && gap->cause != CS_ETM_LOSS_BAD_PACKET)
		site->binary->info.lost_bytes += gap->bytes;
}

static bool in_doubt(struct queue *queue, uint32_t view, uint64_t address)
{
	const struct spaces *spaces = &stream_of(queue)->pipeline->machine->spaces;
	struct task *task =
		tasks__find_or_admit(&stream_of(queue)->pipeline->machine->tasks, queue->owner.tid);

	if (!spaces__in_doubt(spaces, view, address)) {
		task->sure_program = queue->owner.program ?: task->sure_program;
		return false;
	}
	if (queue->context.turn &&
	    source__guesses_thread(&stream_of(queue)->source, &queue->context))
		return true;
	/* A thread that was seen in a program cannot be back in the one before its exec. */
	if (task->sure_program == queue->owner.program && spaces__starts_program(spaces, view))
		return false;
	stream_of(queue)->pipeline->machine->changed_code = true;
	return true;
}

const struct queue_ops stream_queue_ops = { identify, sample_time, note_gap, in_doubt };

static size_t read_code(const struct synth *synth, uint32_t view, uint64_t address, void *buffer,
			size_t size)
{
	return machine__read_code(container_of(synth, struct pipeline, synth)->machine, view,
				  address, buffer, size);
}

static int encode(struct synth *synth, const struct cs_etm_sample *sample)
{
	return outlet__add_sample(&container_of(synth, struct pipeline, synth)->outlet, sample);
}

static int encode_span(struct synth *synth, struct span *span, struct branch_ring *ring,
		       uint64_t nr)
{
	return outlet__add_span(&container_of(synth, struct pipeline, synth)->outlet, span, ring,
				nr);
}

const struct synth_ops pipeline_synth_ops = { read_code, encode, encode_span };
