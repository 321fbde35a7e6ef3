/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's call stack, rebuilt from its branches. */
#ifndef CS_ETM_SYNTH_CALL_STACK_H
#define CS_ETM_SYNTH_CALL_STACK_H

#include <cs-etm/sample.h>

struct call_stack;

struct call_stack *call_stack__new(void);
void call_stack__delete(struct call_stack *stack);

/* Forgets every frame, as after an exec. */
void call_stack__clear(struct call_stack *stack);

/*
 * Follows a sample of the thread: every BRANCH, those into and out of gaps too, and every LOSS.
 * A call returns to @ip + @insn_size. Returns 0 or -ENOMEM.
 */
int call_stack__follow(struct call_stack *stack, const struct cs_etm_sample *sample);

/* Whether a loss of this cause may hide any execution, of any thread. */
bool loss_hides_calls(enum cs_etm_loss_cause cause);

/*
 * Such a loss came while the thread was not traced, and now it resumes at @address. Unless that is
 * where it left off, it ran in what was lost, and its frames are forgotten.
 */
void call_stack__doubt(struct call_stack *stack, uint64_t address);

/*
 * Writes the call chain of @sample's @ip: at most @depth addresses, and the context marks between
 * them, into @out, which has room for 2 * @depth words. Returns how many words.
 */
size_t call_stack__chain(const struct call_stack *stack, const struct cs_etm_sample *sample,
			 uint64_t *out, size_t depth);

#endif
