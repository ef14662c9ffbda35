/* Layers that treat each row on its own, spread over the workspace's threads. */
#pragma once

#include "nn/workspace.h"

/* x: [rows, inputs]; y: [rows, outputs], apart from x. */
void linear(workspace *work, const linear_layer *layer, matrix x, matrix y, epilogue finish);

/* c = a b, on one thread. b and c are workspace matrices. */
void multiply(workspace *work, matrix a, matrix b, matrix c);

/* y may be x. */
void layer_norm(workspace *work, const norm_layer *norm, matrix x, matrix y);

/* y = x, y += x or y = activation(x). A stride of 0 in x repeats one row. */
void apply(workspace *work, matrix x, matrix y, epilogue finish);

/* mean: [1, x.cols]. x has at least one row. */
void average_rows(workspace *work, matrix x, matrix mean);

/* Scales each row to length 1; a row of zeros stays. */
void normalise_rows(matrix x);
