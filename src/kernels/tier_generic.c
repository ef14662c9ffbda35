#include "kernels/vector/generic.h"

#define TIER kernels_generic
#include "kernels/body/table.h"
