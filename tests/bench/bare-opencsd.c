// SPDX-License-Identifier: GPL-2.0
/*
 * OpenCSD and nothing else: the most that a decoder built on it could reach. Prints how many
 * instructions it decoded. Standard input describes the work, in lines with hexadecimal numbers:
 *
 *   unit TRACE_ID TRCCONFIGR TRCIDR0 TRCIDR1 TRCIDR2 TRCDEVARCH   (TRCDEVARCH is 0 for ETMv4)
 *   code THREAD START END OFFSET PATH
 *   trace OFFSET SIZE                                             (in the file named by argv[1])
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MAPPINGS 64
#define TRACE_IDS 128

static struct mapping {
	uint64_t thread, start, end;
	const uint8_t *bytes;
} mappings[MAX_MAPPINGS];
static size_t nr_mappings;
static uint64_t threads[TRACE_IDS], instructions;
static dcd_tree_handle_t tree;

static const uint8_t *map_file(const char *path, uint64_t *size)
{
	int fd = open(path, O_RDONLY);
	struct stat status;
	void *bytes;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", path);
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	*size = status.st_size;
	return bytes;
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint8_t trace_id, uint32_t size, uint8_t *buffer)
{
	(void)context, (void)space;
	for (const struct mapping *m = mappings; m < mappings + nr_mappings; m++) {
		if (m->thread != threads[trace_id] || address < m->start || address >= m->end)
			continue;
		if (size > m->end - address)
			size = m->end - address;
		memcpy(buffer, m->bytes + (address - m->start), size);
		return size;
	}
	return 0;
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index,
				       uint8_t trace_id, const ocsd_generic_trace_elem *element)
{
	(void)context, (void)index;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		instructions += element->num_instr_range;
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT && element->context.vmid_valid)
		threads[trace_id] = element->context.vmid;
	return OCSD_RESP_CONT;
}

static void add_unit(const ocsd_ete_cfg *ete)
{
	const ocsd_etmv4_cfg etm4 = {
		.reg_traceidr = ete->reg_traceidr,
		.reg_configr = ete->reg_configr,
		.reg_idr0 = ete->reg_idr0,
		.reg_idr1 = ete->reg_idr1,
		.reg_idr2 = ete->reg_idr2,
		.arch_ver = ARCH_V8,
		.core_prof = profile_CortexA,
	};
	bool raw = ete->reg_devarch;
	unsigned char id;

	if (!tree) {
		tree = ocsd_create_dcd_tree(raw ? OCSD_TRC_SRC_SINGLE :
						  OCSD_TRC_SRC_FRAME_FORMATTED,
					    OCSD_DFRMTR_FRAME_MEM_ALIGN);
		if (!tree || ocsd_dt_add_callback_trcid_mem_acc(
				     tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code, NULL))
			errx(1, "OpenCSD cannot make a decode tree");
	}
	if (ocsd_dt_create_decoder(tree, raw ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
				   OCSD_CREATE_FLG_FULL_DECODER, raw ? (const void *)ete : &etm4,
				   &id) ||
	    ocsd_dt_set_gen_elem_outfn(tree, on_element, NULL))
		errx(1, "OpenCSD refuses trace ID %u", ete->reg_traceidr);
}

static void add_code(struct mapping mapping, uint64_t offset, const char *path)
{
	uint64_t size;
	const uint8_t *bytes = map_file(path, &size);

	if (nr_mappings == MAX_MAPPINGS || offset > size)
		errx(1, "cannot map %s", path);
	if (mapping.end - mapping.start > size - offset)
		mapping.end = mapping.start + size - offset;
	mapping.bytes = bytes + offset;
	mappings[nr_mappings++] = mapping;
}

static void decode(const uint8_t *bytes, uint32_t size)
{
	uint32_t used;

	if (ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, bytes, &used) >=
	    OCSD_RESP_FATAL_NOT_INIT)
		errx(1, "OpenCSD gave up");
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

/* Before 1.4.1, OpenCSD leaks a little with each tree. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:ocsd_dt_set_gen_elem_outfn";
}

int main(int argc, char **argv)
{
	ocsd_ete_cfg unit = { .arch_ver = ARCH_AA64, .core_prof = profile_CortexA };
	uint64_t offset, size, file_size;
	char line[4200], path[4096];
	const uint8_t *file;
	struct mapping code;

	if (argc != 2)
		errx(2, "usage: bare-opencsd FILE <WORK");
	file = map_file(argv[1], &file_size);
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "unit %x %x %x %x %x %x", &unit.reg_traceidr, &unit.reg_configr,
			   &unit.reg_idr0, &unit.reg_idr1, &unit.reg_idr2, &unit.reg_devarch) == 6)
			add_unit(&unit);
		else if (sscanf(line,
				"code %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %4095[^\n]",
				&code.thread, &code.start, &code.end, &offset, path) == 5)
			add_code(code, offset, path);
		else if (sscanf(line, "trace %" SCNx64 " %" SCNx64, &offset, &size) == 2 && tree &&
			 offset <= file_size && size <= file_size - offset)
			decode(file + offset, size);
		else
			errx(1, "a bad line: %s", line);
	}
	printf("%" PRIu64 "\n", instructions);
	return 0;
}
