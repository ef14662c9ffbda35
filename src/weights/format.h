/* What the readers of the file formats share. Their messages name no file; open.c adds that. */
#pragma once

#include "weights/checkpoint.h"

/* `start` is the first bytes of the file. Readers append its tensors, and may use `scratch` meanwhile. */
bool safetensors_recognise(byte_span start);
mmt_status safetensors_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error);
mmt_status torch_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error);

/* Fails, saying what a file in neither format is and what to do about it. */
mmt_status refuse_foreign(byte_span start, mmt_error *error);
