/* The list of families. Where the tensors of two would match, the more particular one comes first. */
#include "models/model.h"

#define EACH_FAMILY(X) X(mmt) X(classifier) X(vilt) X(dinov2) X(vit) X(siglip) X(clip) X(bert)

#define DECLARE(name) extern const family name##_family;
#define ADDRESS(name) &name##_family,

EACH_FAMILY(DECLARE)
const family *const FAMILIES[] = {EACH_FAMILY(ADDRESS)};
const size_t FAMILY_COUNT = COUNT_OF(FAMILIES);

void list_accepted_classes(loader *load, const family *own) {
    const size_t most = FAMILY_COUNT * MOST_CLASSES + 1;
    processor_class *processors = arena_zeroed(&load->scratch, most, sizeof *processors);
    tokenizer_class *tokenizers = arena_zeroed(&load->scratch, most, sizeof *tokenizers);
    load->processors = processors;
    load->tokenizers = own->tokenizers ? own->tokenizers : tokenizers;
    for (size_t i = 0; i < FAMILY_COUNT && loader_have(load, processors) && loader_have(load, tokenizers);
         i++) {
        for (const processor_class *each = FAMILIES[i]->processors; each && each->name; each++)
            *processors++ = *each;
        for (const tokenizer_class *each = FAMILIES[i]->tokenizers; each && each->name; each++)
            if (!each->lowercase) /* that is a habit of the family, not of the class */
                *tokenizers++ = *each;
    }
}
