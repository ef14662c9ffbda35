/* The classes that the fixtures' tokenizer files name. */
#pragma once

#include "text/tokenizer.h"

static const tokenizer_class TOKENIZER_CLASSES[] = {
    {"BertTokenizer", TOKENIZER_WORDPIECE}, {"CLIPTokenizer", TOKENIZER_BYTE_BPE}, {0}};
