/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions of a binary, as its host knows them. With them a session can tell which function
 * each thread is in, and so sees tail calls, and where a throw lands.
 */
#ifndef CS_ETM_FUNCTION_H
#define CS_ETM_FUNCTION_H

#include <cs-etm/binary.h>

#define CS_ETM_MAX_TREE_DEPTH 1024
#define CS_ETM_MAX_TREE_NODES 2097152

enum cs_etm_function_kind {
	CS_ETM_FUNCTION_NAMED,
	CS_ETM_FUNCTION_STUB,	  /* named, and in the PLT */
	CS_ETM_FUNCTION_NAMELESS, /* code without a symbol, that was entered at @offset */
	CS_ETM_FUNCTION_UNKNOWN,  /* the same, but its entry was not seen */
};

/* There is one for each function, for as long as the session lives. "f.cold" is part of "f". */
struct cs_etm_function {
	const struct cs_etm_binary *binary; /* NULL if nothing is mapped there */
	const char *name;		    /* NULL unless NAMED or STUB */
	uint64_t offset;
	void *data; /* for the host's own use; starts as NULL */
	enum cs_etm_function_kind kind;
};

/* Collects a binary's functions. */
struct cs_etm_function_list;

/*
 * Supplies the functions of @binary with cs_etm_function_list__add(), once its image has been asked
 * for. Returns 0 or a negative errno. Called at most once a binary, on the session's own thread.
 */
typedef int (*cs_etm_list_functions_fn)(void *context, const struct cs_etm_binary *binary,
					struct cs_etm_function_list *list);

/* How a thread came to be in a function. */
enum cs_etm_arrival {
	CS_ETM_ARRIVAL_UNSEEN, /* it was already running when it came into view */
	CS_ETM_ARRIVAL_CALL,
	CS_ETM_ARRIVAL_TAIL_CALL,
	CS_ETM_ARRIVAL_SYSCALL,
	CS_ETM_ARRIVAL_EXCEPTION,
	CS_ETM_ARRIVAL_SIGNAL,
	CS_ETM_ARRIVAL_CALLBACK,
};

/*
 * A node of the call tree stands for one call stack. A root has the name of its threads. Past the
 * limits above, a node with neither @comm nor @function stands for callers that are left out.
 */
struct cs_etm_call_node {
	const char *comm;
	struct cs_etm_function *function;
	uint64_t instructions; /* that ran with just this stack */
	uint32_t outer;	       /* the index of its caller's node; a root's own */
};

CS_ETM_BEGIN_DECLS

/* @kind is NAMED or STUB. @name must stay valid for as long as the session decodes. */
CS_ETM_API int cs_etm_function_list__add(struct cs_etm_function_list *list, uint64_t offset,
					 uint64_t size, const char *name,
					 enum cs_etm_function_kind kind);

CS_ETM_END_DECLS

#endif
