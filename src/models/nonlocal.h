/* A non-local block, loaded from mmcv's or pytorchvideo's tensors. */
#pragma once

#include "nn/nonlocal.h"
#include "weights/open.h"

struct mmt_nonlocal {
    nonlocal_block net;
    size_t channels;
    size_t axes; /* of time and space: 1 to 3 */
    kernel_table kernels;
    arena values;
};

/* Fills a zeroed block. After a failure too, end by freeing its values. */
mmt_status nonlocal_load(checkpoint *file, const mmt_load_options *options, mmt_nonlocal *block,
                         mmt_error *error);
