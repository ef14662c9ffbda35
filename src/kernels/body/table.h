/* Every kernel, for the instruction set whose vector header came first. TIER names the function to define. */
#pragma once

#include "kernels/body/linear.h"
#include "kernels/body/rounded.h"
#include "kernels/body/softmax.h"

void TIER(operand_format format, kernel_table *table) {
    *table = (kernel_table){
        .format = format,
        .row_tile = TILE_ROWS(format),
        .query_tile = 64,
        .key_tile = 96,
        .pack = pack,
        .linear = linear,
        .product = product,
        .transpose = transpose,
        .layer_norm = layer_norm,
        .activate = activate,
        .softmax_step = softmax_step,
        .scale_columns = scale_columns,
        .add_row_sums = add_row_sums,
    };
    if (format >= FORMAT_I16) {
        table->measure_rows = measure_rows;
        table->round_columns = round_columns;
        table->rounded_product = rounded_product;
    }
}
