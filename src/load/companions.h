/* The settings that come with the weights: metadata, config.json and the image processor's file. */
#pragma once

#include "load/files.h"
#include "load/loader.h"
#include "settings/model_config.h"

/* Reads the metadata, and config.json if it is of one of `types`. Sets load->folder, unless the config shows
 * that the files beside the weights are another model's. */
void load_config(loader *load, const model_files *files, const config_type *types);

/* Reads the image processor's file in load->folder, if there is one. `usual` is as for processor_read. */
void load_processor(loader *load, const processor_class *usual);

/* The config's model_type, or NULL if it has none. */
const char *model_type_of(loader *load, const model_files *files);
