#define HAS_VNNI 1
#include "kernels/vector/avx2.h"

#define TIER kernels_vnni_avx2
#include "kernels/body/table.h"
