/* SPDX-License-Identifier: GPL-2.0 */
/* Where a queue's samples fall, and what is in them. Only queue.c uses this. */
#ifndef CS_ETM_SYNTH_QUEUE_SAMPLES_H
#define CS_ETM_SYNTH_QUEUE_SAMPLES_H

#include "cs-etm-synth/queue.h"

/* Gives the samples that fall in @range, which the ring and the leaps must be up to date for. */
int queue__sample_range(struct queue *queue, const struct range *range);

/* A stretch has ended: readies the sample that is due if no other follows. */
int queue__sample_remainder(struct queue *queue);

int queue__sample_leap(struct queue *queue, const struct leap *leap);
int queue__sample_begin(struct queue *queue, const struct range *range);
int queue__sample_cycles(struct queue *queue, uint64_t cycles);
int queue__sample_transaction(struct queue *queue, uint32_t flags);
int queue__sample_loss(struct queue *queue, const struct owner *owner, const struct gap *gap);

/* The first entry of @run in which any of those could give a sample. */
uint32_t queue__next_sampled_entry(struct queue *queue, const struct batch *batch, struct run run);

#endif
