// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/loader.h"

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kcore.h"

struct cs_etm_loader {
	ARRAY(struct blob) in_use;
};

int cs_etm_loader__new(struct cs_etm_loader **loader)
{
	*loader = calloc(1, sizeof(**loader));
	return *loader ? 0 : -ENOMEM;
}

void cs_etm_loader__delete(struct cs_etm_loader *loader)
{
	if (!loader)
		return;
	array_for_each(blob, &loader->in_use)
		blob__free(blob);
	array__free(&loader->in_use);
	free(loader);
}

int loader__deliver(struct cs_etm_loader *loader, int err, struct found_code *code,
		    const char *path, struct cs_etm_image *image)
{
	if (err && err != -ENOMEM && err != -ESTALE && err != -ENODATA)
		err = -ENOENT;
	if (!err)
		err = array__push(&loader->in_use, code->memory);
	if (!err)
		code->memory = (struct blob){};
	array_for_each(piece, &code->pieces)
		err = err ?: cs_etm_image__add(image, piece->offset, piece->bytes, piece->size);
	found_code__free(code);
	return err ?: cs_etm_image__set_path(image, path);
}

int loader__load_elf(struct cs_etm_loader *loader, const struct cs_etm_binary *binary,
		     const char *path, struct cs_etm_image *image)
{
	struct found_code code = {};
	struct blob file;
	int err = blob__load(&file, path);

	if (!err && binary->kind != CS_ETM_BINARY_FILE)
		err = blob__unpack(&file);
	if (!err)
		err = elf_code__load(&code, binary, file.bytes, file.size);
	if (!err && !code.memory.bytes)
		code.memory = file;
	else
		blob__free(&file);
	return loader__deliver(loader, err, &code, path, image);
}

int cs_etm_loader__load(struct cs_etm_loader *loader, const struct cs_etm_binary *binary,
			const char *path, struct cs_etm_image *image)
{
	struct found_code code = {};
	int err;

	if (binary->kind != CS_ETM_BINARY_FILE && !strcmp(basename(path), "kcore"))
		return loader__deliver(loader, kcore__load(&code, binary, path, true), &code, path,
				       image);
	err = loader__load_elf(loader, binary, path, image);
	return err == -ESTALE ? cs_etm_image__set_path(image, path) ?: err : err;
}
