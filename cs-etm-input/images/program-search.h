/* SPDX-License-Identifier: GPL-2.0 */
/* Where the code of user space is looked for: programs, libraries, the vdso and jitdumps. */
#ifndef CS_ETM_INPUT_IMAGES_PROGRAM_SEARCH_H
#define CS_ETM_INPUT_IMAGES_PROGRAM_SEARCH_H

#include "cs-etm-input/images/search.h"

void search__find_program(struct search *search);

#endif
