/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that a session ran, each with a name that is safe to print. */
#ifndef CS_ETM_TOOL_VIEWS_FUNCTIONS_H
#define CS_ETM_TOOL_VIEWS_FUNCTIONS_H

#include "cs-etm-tool/symbols/symbolizer.h"
#include "cs-etm-tool/views/selection.h"

struct functions;

struct function {
	char *name;			    /* demangled, and made printable() */
	char *file;			    /* the last part of its binary's path, likewise */
	const struct cs_etm_binary *binary; /* NULL if nothing is mapped there */
	bool has_symbol;		    /* if not, it is "[FILE]" or "FILE+0xADDRESS" */
	bool is_stub;			    /* in the PLT */
	bool selected;			    /* --symbol names it, or was not given */
	struct program *program;	    /* NULL if its file cannot be read */
	uint64_t address;		    /* of its entry there */
	bool sleeps;			    /* it is small, and waits for an interrupt */
	/* For the view's own use; starts as 0. */
	union {
		uint32_t tag;
		const void *data;
	};
};

/* The addresses from @start up to, but without, @end in @space all belong to @function. */
struct extent {
	uint64_t start, end;
	struct function *function;
	uint32_t space;
};

/* Delete the result before @session. */
int functions__new(struct cs_etm_session *session, const struct debug_paths *paths,
		   const struct selection *selection, struct functions **functions);
void functions__delete(struct functions *functions);

struct symbolizer *functions__symbolizer(struct functions *functions);

/*
 * The symbol around @address. Code that has none is its binary's "[FILE]", one address at a time.
 * Valid until the next call. NULL if memory ran out.
 */
const struct extent *functions__find(struct functions *functions, uint32_t space, uint64_t address);

/* As cs_etm_list_functions_fn. @context points to where the session's functions are kept. */
int functions__list(void *context, const struct cs_etm_binary *binary,
		    struct cs_etm_function_list *list);

struct function *functions__meet(struct functions *functions, struct cs_etm_function *function);

/* What a function of a CALL sample or of the call tree stands for. NULL if memory ran out. */
static inline struct function *functions__describe(struct functions *functions,
						   struct cs_etm_function *function)
{
	return function->data ?: functions__meet(functions, function);
}

static inline struct debug_paths debug_paths_of(const struct options *options)
{
	return (struct debug_paths){ options->recording.symfs, options->recording.buildid_dir };
}

#endif
