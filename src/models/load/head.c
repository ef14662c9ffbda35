/* Loads a model's head and the names of its classes. */
#include "models/load/parts.h"

/* The scope without its last module; `scope` is not empty. */
static const char *parent_scope(loader *load, const char *scope) {
    size_t length = strlen(scope) - 1;
    while (length > 0 && scope[length - 1] != '.')
        length--;
    return NAME(load, "%.*s", (int)length, scope);
}

void loader_leave(loader *load, const char *module) {
    const char *parent = *load->scope ? parent_scope(load, load->scope) : "";
    if (strcmp(load->scope + strlen(parent), module) == 0)
        load->scope = parent;
}

/* A head that the user names may lie beside the model or in any wrapper round it. */
static const char *find_named_head(loader *load) {
    const char *name = load->settings.value[SETTING_HEAD], *ending = strrchr(name, '.');
    const size_t length = ending && strcmp(ending, ".weight") == 0 ? (size_t)(ending - name) : strlen(name);
    const char *stem = NAME(load, "%.*s.", (int)length, name), *weight = NAME(load, "%sweight", stem);
    load->scope = load->prefix;
    while (*load->scope && !loader_find(load, weight))
        load->scope = parent_scope(load, load->scope);
    if (!loader_find(load, weight))
        loader_fail(load, MMT_ERROR_SETTING, "head is \"%s\", but there is no tensor %s", name, weight);
    return stem;
}

bool load_head(loader *load, mmt_model *model, const char *stem) {
    if (loader_setting(load, SETTING_HEAD, NULL))
        stem = find_named_head(load);
    const char *weight = stem ? NAME(load, "%sweight", stem) : NULL;
    if (!weight || !loader_find(load, weight))
        return false;
    const unsigned bias = loader_find(load, NAME(load, "%sbias", stem)) ? 0 : BIND_NO_BIAS;
    bind_linear(load, &model->head.out, stem, SHAPE(tensor_size(load, weight, 2, 0), model->info.dim),
                BIND_FLOATS | bias);
    load_labels(load, model, model->head.out.outputs == 1 ? "sigmoid" : "softmax"); /* a lone softmax is 1 */
    return true;
}

void load_labels(loader *load, mmt_model *model, const char *scoring) {
    const size_t classes = loader_agree(load, SETTING_CLASSES, model->head.out.outputs);
    const char **labels = NULL;
    size_t count = classes;
    if (loader_setting(load, SETTING_LABELS, NULL)) {
        LOADER_TRY(load, setting_labels(&load->settings, &labels, &count, load->error));
    } else {
        labels = ARENA_NEW(load->memory, const char *, classes);
        for (size_t i = 0; i < classes && loader_have(load, labels); i++)
            labels[i] = loader_text(load, arena_printf(load->memory, "%zu", i));
    }
    if (count != classes)
        loader_fail(load, MMT_ERROR_SETTING, "there are %zu labels (from %s), but the head has %zu classes",
                    count, load->settings.origin[SETTING_LABELS], classes);
    model->info.classes = classes;
    model->info.labels = labels;
    model->info.scoring = (mmt_scoring)loader_choice(load, SETTING_SCORING, scoring);
}
