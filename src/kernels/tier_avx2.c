#define HAS_VNNI 0
#include "kernels/vector/avx2.h"

#define TIER kernels_avx2
#include "kernels/body/table.h"
