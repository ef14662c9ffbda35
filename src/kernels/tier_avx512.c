#include "kernels/vector/avx512.h"

#define TIER kernels_avx512
#include "kernels/body/table.h"
