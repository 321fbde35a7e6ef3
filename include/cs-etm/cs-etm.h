/* SPDX-License-Identifier: GPL-2.0 */
/* libcs-etm: decodes Arm CoreSight instruction trace. See libcs-etm(3). */
#ifndef CS_ETM_CS_ETM_H
#define CS_ETM_CS_ETM_H

#include <cs-etm/call-stack.h>
#include <cs-etm/dump.h>
#include <cs-etm/events.h>
#include <cs-etm/finder.h>
#include <cs-etm/function.h>
#include <cs-etm/jit.h>
#include <cs-etm/loader.h>
#include <cs-etm/machine.h>
#include <cs-etm/patch.h>
#include <cs-etm/recording.h>
#include <cs-etm/report.h>
#include <cs-etm/session.h>

#endif
