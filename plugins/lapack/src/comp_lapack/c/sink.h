/* `dce_sink`: it keeps its operands alive. */
#pragma once
#include "comp_native.h"

static int32_t do_nothing(const CompCustomCall *call) { return COMP_DONE; }
