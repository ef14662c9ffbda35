/* From a checkpoint to a model of whichever family it holds, and the model's description of itself. */
#include "base/span.h"
#include "load/fingerprint.h"
#include "load/head_file.h"
#include "load/jobs.h"
#include "load/leftovers.h"
#include "load/modules.h"
#include "load/recognise.h"
#include "models/model.h"

static const char UNUSED_TENSORS[] =
    "Name a last linear layer in the setting \"projection\", a classifier in the setting \"head\", and what "
    "is no part of the vector in the setting \"ignore\"; for other edits, use Python's mmt.export";

static const char *keep(loader *load, const char *text) {
    return loader_text(load, arena_string(load->memory, text, strlen(text)));
}

/* Lists the tensors of the dict that holds the network, and any others that it uses. */
static void describe_tensors(loader *load, mmt_info *info) {
    mmt_tensor_info *list = ARENA_NEW(load->memory, mmt_tensor_info, load->file->tensor_count);
    for (size_t i = 0; i < load->file->tensor_count && loader_have(load, list); i++) {
        const tensor *t = &load->file->tensors[i];
        const bool unknown = load->roles[i] == ROLE_UNKNOWN;
        if (unknown && !is_in_state_dict(load, t))
            continue;
        mmt_tensor_info *entry = &list[info->tensor_count++];
        *entry = (mmt_tensor_info){keep(load, t->name), keep(load, t->dtype), t->rank, {0}, unknown};
        memcpy(entry->shape, t->shape, t->rank * sizeof(size_t));
        info->parameters += load->roles[i] == ROLE_RUN || load->roles[i] == ROLE_PARAMETER ? t->count : 0;
    }
    info->tensors = list;
}

static void describe_settings(loader *load, mmt_info *info) {
    mmt_setting_info *list = ARENA_NEW(load->memory, mmt_setting_info, SETTING_COUNT);
    for (setting_id id = 0; id < SETTING_COUNT && loader_have(load, list); id++) {
        const char *value = load->settings.value[id];
        if (!load->consulted[id] || !value)
            continue;
        list[info->setting_count++] =
            (mmt_setting_info){setting_name(id), value, keep(load, load->settings.origin[id])};
    }
    info->settings = list;
}

/* Where no family supports the config's model_type, that says most about what the model is. */
static void check_model_type(loader *load, const model_files *files) {
    const char *stated = model_type_of(load, files), *list = "";
    for (size_t i = 0; stated && i < FAMILY_COUNT; i++) {
        if (config_type_named(FAMILIES[i]->configs, stated))
            return;
        list = NAME(load, "%s%s%s", list, i ? ", " : "", FAMILIES[i]->configs->name);
    }
    if (stated)
        loader_fail(load, MMT_ERROR_UNSUPPORTED,
                    "model_type in config.json is '%.100s', which is not supported; use %s", stated, list);
}

static bool has_marks(loader *load, const relative *kin) {
    const checkpoint *file = load->file;
    for (const tensor *t = file->tensors; kin->marks[0] && t < file->tensors + file->tensor_count; t++) {
        const int before = (int)(strlen(t->name) - strlen(kin->marks[0]));
        if (ends_with(t->name, kin->marks[0]) &&
            (!load->kind || (starts_with(t->name, load->prefix) && strlen(load->prefix) == (size_t)before)) &&
            (!kin->marks[1] || checkpoint_find(file, NAME(load, "%.*s%s", before, t->name, kin->marks[1]))))
            return true;
    }
    return false;
}

/* Once the tensors match a family, only its own relatives are in question, unless the folder's config says
 * more. */
static void refuse_relatives(loader *load, const model_files *files) {
    const char *stated = model_type_of(load, files);
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        const bool in_question = !load->kind || load->kind == &FAMILIES[i]->signature;
        for (const relative *kin = FAMILIES[i]->relatives; kin && kin->verdict; kin++)
            if ((stated && kin->model_type && same_word(stated, kin->model_type) &&
                 (in_question || files->given_as_folder)) ||
                (in_question && has_marks(load, kin)))
                loader_fail(load, MMT_ERROR_UNSUPPORTED, "%s", kin->verdict);
    }
}

static const family *find_family(loader *load, const model_files *files) {
    const signature **kinds = ARENA_NEW(&load->scratch, const signature *, FAMILY_COUNT);
    if (!loader_have(load, kinds))
        return NULL;
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        kinds[i] = &FAMILIES[i]->signature;
    find_network(load, kinds, FAMILY_COUNT);
    refuse_relatives(load, files);
    if (files->given_as_folder || !load->kind)
        check_model_type(load, files);
    if (!load->kind)
        fail_unrecognised(load, kinds, FAMILY_COUNT);
    return load->status == MMT_OK ? (const family *)load->kind : NULL;
}

static void load_network(loader *load, const model_files *files, mmt_model *model) {
    model->outputs.unit_length = load_modules(load, files);
    load->fingerprint = model->outputs.unit_length;
    model->weights = arena_zeroed(&model->memory, 1, model->family->weights_size);
    if (!loader_have(load, model->weights))
        return;
    model->info.family = load->kind->name;
    model->info.backend = model->kernels.backend;
    model->info.kernels = model->kernels.name;
    model->info.precision = model->kernels.precision;
    model->outputs.no_head =
        "this checkpoint has no head that is supported: name a linear layer in the setting \"head\"";
    model->family->load(load, model);
    model->own_dim = model->outputs.projection.outputs ? model->outputs.projection.inputs : model->info.dim;
    check_modules(load, files, model->text.tokenizer);
    check_leftovers(load, UNUSED_TENSORS);
    loader_read(load);
    if (load->status == MMT_OK && model->family->complete)
        model->family->complete(load, model);
    if (load->options->fingerprint)
        model->info.fingerprint = load_fingerprint(load, model->text.tokenizer);
}

static void load_family(loader *load, const model_files *files, mmt_load_options *options, mmt_model *model) {
    checkpoint head = {0};
    list_accepted_classes(load, model->family);
    load_config(load, files, model->family->configs);
    open_head_file(load, &head, options);
    load_network(load, files, model);
    load_head_file(load, &head, &model->outputs.head);
    checkpoint_close(&head);
    describe_tensors(load, &model->info);
    describe_settings(load, &model->info);
}

mmt_status model_load(model_files *files, const mmt_setting *defaults, const mmt_load_options *options,
                      mmt_model *model, mmt_error *error) {
    TRY(kernels_select(options->backend, options->precision, &model->kernels, error));
    mmt_load_options in_force = *options;
    loader load = {&files->weights, &in_force,    &model->kernels, &model->memory,
                   &model->values,  &model->info, .error = error};
    loader_begin(&load);
    for (; defaults && defaults->name; defaults++)
        loader_offer(&load, setting_named(defaults->name), defaults->value, "default");
    model->family = find_family(&load, files);
    if (model->family)
        load_family(&load, files, &in_force, model);
    return loader_end(&load);
}

void model_release(mmt_model *model) {
    arena_free(&model->values);
    arena_free(&model->memory);
}
