#include "kernels/vector/neon.h"

#define TIER kernels_neon
#include "kernels/body/table.h"
