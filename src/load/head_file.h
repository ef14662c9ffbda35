/* A linear head that was fitted to a model's vectors, and lies in a safetensors file of its own. */
#pragma once

#include "load/loader.h"
#include "nn/head.h"

/* Opens the file that the setting head_file names, if it names one, into a zeroed checkpoint. The options
 * then ask for a fingerprint, and for the towers whose vectors the head was fitted to. */
void open_head_file(loader *load, checkpoint *file, mmt_load_options *options);

/* Call it once the model is whole, with its fingerprint. It replaces the model's head and labels, and adds
 * the file to the fingerprint. */
void load_head_file(loader *load, const checkpoint *file, output_head *head);
