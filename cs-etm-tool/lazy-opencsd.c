// SPDX-License-Identifier: GPL-2.0
/*
 * The command's stand-ins for OpenCSD's functions, which load it at the first call. Most runs never
 * make one, and linking it and libstdc++ would double the time that the command takes to start.
 */
#include <dlfcn.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <opencsd/ocsd_if_version.h>
#include <stdlib.h>

#include "cs-etm-tool/message.h"

_Static_assert(OCSD_VER_MAJOR == 1, "the library has another name");
#define LIBRARY "libopencsd_c_api.so.1"

static void *find(void *_Atomic *found, const char *name)
{
	void *library;

	if (*found)
		return *found;
	library = dlopen(LIBRARY, RTLD_LAZY);
	*found = library ? dlsym(library, name) : NULL;
	if (*found)
		return *found;
	message("cannot load OpenCSD: %s", dlerror());
	exit(EXIT_FAILURE);
}

#define REAL(name)                                       \
	({                                               \
		static void *_Atomic found;              \
		(__typeof__(name) *)find(&found, #name); \
	})

const char *ocsd_get_version_str(void)
{
	return REAL(ocsd_get_version_str)();
}

ocsd_err_t ocsd_def_errlog_init(ocsd_err_severity_t verbosity, int with_logger)
{
	return REAL(ocsd_def_errlog_init)(verbosity, with_logger);
}

dcd_tree_handle_t ocsd_create_dcd_tree(ocsd_dcd_tree_src_t source, uint32_t flags)
{
	return REAL(ocsd_create_dcd_tree)(source, flags);
}

void ocsd_destroy_dcd_tree(dcd_tree_handle_t tree)
{
	REAL(ocsd_destroy_dcd_tree)(tree);
}

ocsd_err_t ocsd_dt_create_decoder(dcd_tree_handle_t tree, const char *name, int flags,
				  const void *config, unsigned char *trace_id)
{
	return REAL(ocsd_dt_create_decoder)(tree, name, flags, config, trace_id);
}

ocsd_err_t ocsd_dt_attach_packet_callback(dcd_tree_handle_t tree, unsigned char trace_id,
					  ocsd_c_api_cb_types type, void *callback,
					  const void *context)
{
	return REAL(ocsd_dt_attach_packet_callback)(tree, trace_id, type, callback, context);
}

ocsd_err_t ocsd_dt_set_gen_elem_outfn(dcd_tree_handle_t tree, FnTraceElemIn callback,
				      const void *context)
{
	return REAL(ocsd_dt_set_gen_elem_outfn)(tree, callback, context);
}

ocsd_err_t ocsd_dt_add_callback_mem_acc(dcd_tree_handle_t tree, ocsd_vaddr_t first,
					ocsd_vaddr_t last, ocsd_mem_space_acc_t space,
					Fn_MemAcc_CB callback, const void *context)
{
	return REAL(ocsd_dt_add_callback_mem_acc)(tree, first, last, space, callback, context);
}

ocsd_err_t ocsd_dt_remove_mem_acc(dcd_tree_handle_t tree, ocsd_vaddr_t first,
				  ocsd_mem_space_acc_t space)
{
	return REAL(ocsd_dt_remove_mem_acc)(tree, first, space);
}

ocsd_datapath_resp_t ocsd_dt_process_data(dcd_tree_handle_t tree, ocsd_datapath_op_t op,
					  ocsd_trc_index_t index, uint32_t size,
					  const uint8_t *bytes, uint32_t *taken)
{
	return REAL(ocsd_dt_process_data)(tree, op, index, size, bytes, taken);
}

ocsd_err_t ocsd_pkt_str(ocsd_trace_protocol_t protocol, const void *packet, char *text, int size)
{
	return REAL(ocsd_pkt_str)(protocol, packet, text, size);
}
