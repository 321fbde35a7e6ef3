/* SPDX-License-Identifier: GPL-2.0 */
/* How the native engine follows the code from packet to packet. All return 0 or a negative errno. */
#ifndef CS_ETM_DECODER_NATIVE_FLOW_H
#define CS_ETM_DECODER_NATIVE_FLOW_H

#include "cs-etm-decoder/native/pass.h"

/* The oldest atom is in bit 0. */
int pass__take_atoms(struct pass *pass, uint32_t atoms, unsigned int nr);
int pass__take_target(struct pass *pass, uint64_t location, bool with_context);
int pass__take_source(struct pass *pass, uint64_t location);
/* @count instructions ran, and led to @next. Either may be unknown: 0, or UNKNOWN_LOCATION. */
int pass__take_q(struct pass *pass, uint32_t count, uint64_t next);
int pass__take_exception(struct pass *pass, const struct etm4_packet *packet, uint64_t resume);
int pass__take_exception_return(struct pass *pass);

/* Trace goes on from a disputed address, so the code before it did not fit. */
int pass__end_dispute(struct pass *pass);

/* The fast path takes any number of packets, perhaps none. */
bool pass__may_go_fast(const struct pass *pass);
int pass__go_fast(struct pass *pass);

#endif
