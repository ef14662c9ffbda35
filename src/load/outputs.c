/* Loads what follows a family's own vector: a projection, a head and the names of its classes. */
#include "load/parts.h"

#include "settings/labels.h"

/* A linear layer on the vector, with or without a bias. Returns its outputs. */
static size_t bind_on_vector(loader *load, linear_layer *layer, const char *stem) {
    const size_t outputs = tensor_size(load, NAME(load, "%sweight", stem), 2, 0);
    const unsigned bias = loader_find(load, NAME(load, "%sbias", stem)) ? 0 : BIND_NO_BIAS;
    bind_linear(load, layer, stem, SHAPE(outputs, load->info->dim), BIND_FLOATS | bias);
    return outputs;
}

bool load_outputs(loader *load, output_layers *layers, const char *stem) {
    const char *scope = load->scope;
    const bool projects = loader_setting(load, SETTING_PROJECTION, NULL),
               named = loader_setting(load, SETTING_HEAD, NULL);
    if (projects)
        load->info->dim =
            bind_on_vector(load, &layers->projection, find_named_layer(load, SETTING_PROJECTION));
    const bool own = !projects && stem && loader_find(load, NAME(load, "%sweight", stem));
    if (named || own) {
        const size_t classes =
            bind_on_vector(load, &layers->head.out, named ? find_named_layer(load, SETTING_HEAD) : stem);
        load_labels(load, classes, classes == 1 ? "sigmoid" : "softmax"); /* a lone softmax is always 1 */
    }
    load->scope = scope;
    return !projects && !named && !own;
}

void load_labels(loader *load, size_t classes, const char *scoring) {
    const char **labels = NULL;
    size_t count = loader_agree(load, SETTING_CLASSES, classes);
    if (loader_setting(load, SETTING_LABELS, NULL)) {
        LOADER_TRY(load, labels_parse(load->settings.value[SETTING_LABELS], load->memory, &labels, &count,
                                      load->error));
    } else {
        labels = ARENA_NEW(load->memory, const char *, classes);
        for (size_t i = 0; i < classes && loader_have(load, labels); i++)
            labels[i] = loader_text(load, arena_printf(load->memory, "%zu", i));
    }
    if (count != classes)
        loader_fail(load, MMT_ERROR_SETTING, "there are %zu labels (from %s), but the head has %zu classes",
                    count, load->settings.origin[SETTING_LABELS], classes);
    load->info->classes = classes;
    load->info->labels = labels;
    load->info->scoring =
        (mmt_scoring)loader_choice(load, SETTING_SCORING, scoring,
                                   CHOICES({"softmax", MMT_SCORING_SOFTMAX}, {"sigmoid", MMT_SCORING_SIGMOID},
                                           {"raw", MMT_SCORING_RAW}));
}
