// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/tree.h"

#include <pthread.h>

#include "cs-etm-base/base.h"

#define MAX_FEED BIT(30)
#define ANY_TRACE_ID 1 /* unframed bytes have none */
#define TRCCONFIGR_RETURN_STACK BIT(12)
/* The bounds check of OpenCSD's cache overflows above this. */
#define LAST_ADDRESS (UINT64_MAX - 8)

/* OpenCSD keeps global lists of trees and callbacks. Decoding itself needs no lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t logger_once = PTHREAD_ONCE_INIT;

/* Before 1.4.1, OpenCSD leaks 32 bytes a tree. These hide that from LeakSanitizer, if it runs. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

union config {
	ocsd_etmv3_cfg etm3;
	ocsd_ptm_cfg ptm;
	ocsd_etmv4_cfg etm4;
};

#define ETM3_REGISTERS(unit, trace_id)                                                 \
	.reg_idr = (unit)->idr1, .reg_ctrl = (unit)->config, .reg_ccer = (unit)->idr0, \
	.reg_trc_id = (trace_id), .arch_ver = ARCH_V7, .core_prof = core_profile(unit)

const char *cs_etm_opencsd_version(void)
{
	return ocsd_get_version_str();
}

static ocsd_core_profile_t core_profile(const struct cs_etm_unit *unit)
{
	if (unit->profile == CS_ETM_PROFILE_M)
		return profile_CortexM;
	return unit->profile == CS_ETM_PROFILE_R ? profile_CortexR : profile_CortexA;
}

/* The logger is shared by all trees, and stores each error even if it prints none. */
static void silence_logger(void)
{
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
}

/*
 * The C API has no packet callbacks for the ETE decoder, but that is the ETMv4 one with a version
 * from TRCDEVARCH. The architecture is always the newest: its new branches were undefined before.
 */
static void configure_etm4(const struct cs_etm_unit *unit, uint8_t trace_id, ocsd_etmv4_cfg *config)
{
	uint32_t ete_version = ETE_ARCH_VERSION << 8 | ((unit->devarch >> 16) & 0xf) << 4;

	*config = (ocsd_etmv4_cfg){
		.reg_idr0 = unit->idr0,
		.reg_idr1 = unit->protocol == CS_ETM_PROTOCOL_ETE ? ete_version : unit->idr1,
		.reg_idr2 = unit->idr2,
		.reg_idr8 = unit->idr8,
		.reg_configr = unit->config & ~TRCCONFIGR_RETURN_STACK, /* see returns.c */
		.reg_traceidr = trace_id,
		.arch_ver = ARCH_AA64,
		.core_prof = core_profile(unit),
	};
}

/* Returns the name of the decoder. */
static const char *configure(const struct cs_etm_unit *unit, uint8_t trace_id, union config *config)
{
	switch (unit->protocol) {
	case CS_ETM_PROTOCOL_ETM3:
		config->etm3 = (ocsd_etmv3_cfg){ ETM3_REGISTERS(unit, trace_id) };
		return OCSD_BUILTIN_DCD_ETMV3;
	case CS_ETM_PROTOCOL_PTM:
		config->ptm = (ocsd_ptm_cfg){ ETM3_REGISTERS(unit, trace_id) };
		return OCSD_BUILTIN_DCD_PTM;
	default:
		configure_etm4(unit, trace_id, &config->etm4);
		return OCSD_BUILTIN_DCD_ETMV4I;
	}
}

static ocsd_err_t add_code_reader(struct tree *tree)
{
	return ocsd_dt_add_callback_mem_acc(tree->handle, 0, LAST_ADDRESS, OCSD_MEM_SPACE_ANY,
					    tree->callbacks.read_code, tree->callbacks.context);
}

static ocsd_err_t add_element_sink(struct tree *tree)
{
	ocsd_err_t err;

	if (__lsan_disable)
		__lsan_disable();
	err = ocsd_dt_set_gen_elem_outfn(tree->handle, tree->callbacks.on_element,
					 tree->callbacks.context);
	if (__lsan_enable)
		__lsan_enable();
	return err;
}

static ocsd_err_t add_decoder(struct tree *tree, const struct cs_etm_unit *unit, uint8_t trace_id,
			      int flags)
{
	union config config;
	const char *name = configure(unit, trace_id, &config);

	return ocsd_dt_create_decoder(tree->handle, name, flags, &config, &trace_id);
}

static ocsd_err_t populate(struct tree *tree, const struct cs_etm_unit *unit)
{
	const struct tree_callbacks *with = &tree->callbacks;
	int flags = unit__speaks_etm4(unit) ? ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS : 0;
	ocsd_err_t err =
		add_decoder(tree, unit, ANY_TRACE_ID, OCSD_CREATE_FLG_FULL_DECODER | flags);

	if (!err)
		err = ocsd_dt_attach_packet_callback(tree->handle, ANY_TRACE_ID,
						     OCSD_C_API_CB_PKT_MON, (void *)with->on_packet,
						     with->context);
	if (err)
		return err;
	return add_element_sink(tree) ?: add_code_reader(tree);
}

static int errno_of(ocsd_err_t err)
{
	if (!err)
		return 0;
	return err == OCSD_ERR_MEM ? -ENOMEM : -EOPNOTSUPP;
}

int tree__init_parser(struct tree *tree, bool framed)
{
	pthread_once(&logger_once, silence_logger);
	pthread_mutex_lock(&lock);
	tree->handle = framed ? ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED,
						     OCSD_DFRMTR_FRAME_MEM_ALIGN) :
				ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	pthread_mutex_unlock(&lock);
	return tree->handle ? 0 : -ENOMEM;
}

int tree__add_parser(struct tree *tree, const struct cs_etm_unit *unit, uint8_t trace_id,
		     FnDefPktDataIn on_packet, void *context)
{
	ocsd_err_t err;

	pthread_mutex_lock(&lock);
	err = add_decoder(tree, unit, trace_id, OCSD_CREATE_FLG_PACKET_PROC) ?:
		      ocsd_dt_attach_packet_callback(tree->handle, trace_id, OCSD_C_API_CB_PKT_SINK,
						     (void *)on_packet, context);
	pthread_mutex_unlock(&lock);
	return errno_of(err);
}

int tree__init(struct tree *tree, const struct cs_etm_unit *unit,
	       const struct tree_callbacks *callbacks)
{
	int err = tree__init_parser(tree, false);

	if (err)
		return err;
	tree->callbacks = *callbacks;
	pthread_mutex_lock(&lock);
	err = errno_of(populate(tree, unit));
	pthread_mutex_unlock(&lock);
	if (err)
		tree__exit(tree);
	return err;
}

void tree__exit(struct tree *tree)
{
	pthread_mutex_lock(&lock);
	ocsd_destroy_dcd_tree(tree->handle);
	pthread_mutex_unlock(&lock);
	tree->handle = NULL;
}

int tree__forget_code(struct tree *tree)
{
	ocsd_dt_remove_mem_acc(tree->handle, 0, OCSD_MEM_SPACE_ANY);
	return add_code_reader(tree) ? -ENOMEM : 0;
}

size_t tree__feed(struct tree *tree, uint64_t offset, const uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		uint32_t taken = 0;
		ocsd_datapath_resp_t response =
			ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, offset + done,
					     min_u64(size - done, MAX_FEED), bytes + done, &taken);

		if (!OCSD_DATA_RESP_IS_CONT(response) || !taken)
			return done + taken - !!taken;
		done += taken;
	}
	return done;
}

void tree__signal(struct tree *tree, ocsd_datapath_op_t op)
{
	ocsd_dt_process_data(tree->handle, op, 0, 0, NULL, NULL);
}
