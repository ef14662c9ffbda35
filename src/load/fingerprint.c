#include "load/fingerprint.h"

#include "base/hash.h"

/* These settings always count, each under its place in this list, which may therefore never change. */
static const char *const ALWAYS[] = {
    "heads",      "image_size", "resize",        "crop_rounding",   "size_divisor", "filter",    "rescale",
    "mean",       "std",        "exif",          "tokenizer",       "vocabulary",   "lowercase", "pad_to",
    "pad_id",     "eos_id",     "labels",        "scoring",         "head",         "prefix",    "norm_eps",
    "activation", "text_heads", "text_norm_eps", "text_activation", "dim",          "depth",     "mlp_dim",
    "patch_size", "channels",   "vocab_size",    "max_tokens",      "classes"};

/* A vocabulary counts by its content, wherever it lies. Ignoring a tensor changes no value. */
static const char *value_that_counts(const loader *load, setting_id id) {
    const bool counts = load->consulted[id] && SETTING_TABLE[id].kind != VALUE_PATH && id != SETTING_IGNORE;
    return counts ? load->settings.value[id] : NULL;
}

uint64_t load_fingerprint(const loader *load, const tokenizer *splitter) {
    uint64_t hash = load->fingerprint, others = 0;
    bool listed[SETTING_COUNT] = {0};
    for (size_t place = 0; place < COUNT_OF(ALWAYS); place++) {
        const setting_id id = setting_named(ALWAYS[place]);
        const char *value = value_that_counts(load, id);
        listed[id] = true;
        if (value)
            hash = hash_add(hash + place, value, strlen(value));
    }
    /* Any other counts only where it is not at its default, by its name, and in no particular order. */
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *name = setting_name(id), *value = value_that_counts(load, id);
        if (value && !listed[id] && !load->at_default[id])
            others += hash_add(hash_add(0, name, strlen(name)), value, strlen(value));
    }
    const uint32_t vocabulary = splitter ? tokenizer_describe(splitter)->fingerprint : 0;
    return hash_add(hash + others, &vocabulary, sizeof vocabulary);
}
