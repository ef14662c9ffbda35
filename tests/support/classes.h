/* The classes that the fixtures' tokenizer files name. */
#pragma once

#include "text/tokenizer.h"

static const tokenizer_class TOKENIZER_CLASSES[] = {
    {"BertTokenizer", .kind = TOKENIZER_WORDPIECE},      {"CLIPTokenizer", .kind = TOKENIZER_BYTE_BPE},
    {"SiglipTokenizer", .kind = TOKENIZER_BARE_UNIGRAM}, {"Siglip2Tokenizer", .kind = TOKENIZER_PIECE_BPE},
    {"XLMRobertaTokenizer", .kind = TOKENIZER_UNIGRAM},  {0}};
