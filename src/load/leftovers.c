#include "load/leftovers.h"

#include "base/span.h"

bool is_in_state_dict(const loader *load, const tensor *candidate) {
    return candidate->owner_length == load->owner_length &&
           strncmp(candidate->name, load->prefix, load->owner_length) == 0;
}

/* Whether `pattern` is the tensor's name, the name of a module that holds it, or the start of its name
 * followed by a star. */
static bool covers(const char *pattern, size_t length, const char *name) {
    if (length && pattern[length - 1] == '*')
        return strncmp(name, pattern, length - 1) == 0;
    length -= length && pattern[length - 1] == '.';
    return length && strncmp(name, pattern, length) == 0 && (!name[length] || name[length] == '.');
}

/* A name in the setting may leave out any of the wrappers around the model. */
static bool is_ignored(const loader *load, const char *name) {
    static const char separators[] = SPACES ",;[]()\"'"; /* so a list may also be typed as in Python */
    const char *list = load->settings.value[SETTING_IGNORE];
    for (size_t length; list && *(list += strspn(list, separators)); list += length) {
        length = strcspn(list, separators);
        for (size_t at = 0; at == 0 || (load->prefix[at - 1] && load->prefix[at - 1] == name[at - 1]); at++)
            if ((at == 0 || name[at - 1] == '.') && covers(list, length, name + at))
                return true;
    }
    return false;
}

void refuse_rewritten_weights(loader *load) {
    static const struct {
        const char *mark, *cause;
    } forms[] = {
        {"weight_mask", "is from pruning; call torch.nn.utils.prune.remove on each pruned weight"},
        {"bias_mask", "is from pruning; call torch.nn.utils.prune.remove on each pruned bias"},
        {"weight_g", "is from weight_norm; call torch.nn.utils.remove_weight_norm on the layer"},
        {"weight_u", "is from spectral_norm; call torch.nn.utils.remove_spectral_norm on the layer"},
        {".parametrizations.", "is from weight_norm or another parametrization; call "
                               "torch.nn.utils.parametrize.remove_parametrizations on the layer"},
        {".lora_A.", "is part of a LoRA adapter; merge the adapter, with PEFT's merge_and_unload()"},
    };
    for (size_t i = 0; i < load->file->tensor_count && load->status == MMT_OK; i++) {
        const char *name = load->file->tensors[i].name;
        for (size_t f = 0; f < COUNT_OF(forms); f++)
            if ((forms[f].mark[0] == '.' ? strstr(name, forms[f].mark) != NULL
                                         : ends_with(name, forms[f].mark)) &&
                !is_ignored(load, name))
                loader_fail(load, MMT_ERROR_UNSUPPORTED, "tensor %.150s %s, and save the model again", name,
                            forms[f].cause);
    }
}

static bool is_in_our_modules(const loader *load, const char *name) {
    for (const char *const *module = load->kind->modules; *module && starts_with(name, load->prefix);
         module++)
        if (starts_with(name + strlen(load->prefix), *module))
            return true;
    return false;
}

/* Class weights or a temperature have no such axis, and can't stand between the inputs and the vector. */
static bool has_axis_of_width(const loader *load, const tensor *candidate) {
    for (const size_t *size = candidate->shape; size < candidate->shape + candidate->rank; size++)
        if (*size && (*size == load->widths[TOWER_FIRST] || *size == load->widths[TOWER_TEXT] ||
                      *size == load->info->dim))
            return true;
    return false;
}

static bool may_change_the_vector(const loader *load, const tensor *unused) {
    const bool picked_out = load->settings.value[SETTING_PREFIX] && !starts_with(unused->name, load->prefix);
    return is_in_our_modules(load, unused->name) || (!picked_out && has_axis_of_width(load, unused));
}

/* As in {"encoder": encoder.state_dict(), "proj": proj.state_dict()}. */
static bool is_layer_saved_apart(const loader *load, const tensor *candidate) {
    return strcmp(candidate->name + candidate->owner_length, "weight") == 0 && candidate->rank == 2 &&
           candidate->shape[1] == load->info->dim && !load->settings.value[SETTING_PREFIX];
}

static bool is_integer(const tensor *candidate) {
    return strchr("IU", candidate->dtype[0]) || strcmp(candidate->dtype, "BOOL") == 0;
}

static void check_tensors(loader *load, const char *advice) {
    enum { LONGEST_LIST = 60 };
    const char *list = "";
    size_t unlisted = 0;
    const bool ignores_the_rest =
        loader_setting(load, SETTING_IGNORE, NULL) && setting_is(&load->settings, SETTING_IGNORE, "*");
    for (size_t i = 0; i < load->file->tensor_count && load->status == MMT_OK; i++) {
        const tensor *unused = &load->file->tensors[i];
        if (load->roles[i] == ROLE_RUN && !ignores_the_rest && is_ignored(load, unused->name))
            loader_fail(load, MMT_ERROR_SETTING,
                        "the setting \"ignore\" covers %s, which is part of the model", unused->name);
        const bool apart = !is_in_state_dict(load, unused) && !is_in_our_modules(load, unused->name);
        if (load->roles[i] != ROLE_UNKNOWN || (apart && !is_layer_saved_apart(load, unused)))
            continue;
        if (is_integer(unused) || is_ignored(load, unused->name))
            load->roles[i] = ROLE_ASIDE;
        else if (may_change_the_vector(load, unused) && strlen(list) > LONGEST_LIST)
            unlisted++;
        else if (may_change_the_vector(load, unused))
            list = NAME(load, "%s%s%.100s", list, *list ? ", " : "",
                        unused->name + (apart ? 0 : unused->owner_length));
    }
    if (!*list)
        return;
    refuse_rewritten_weights(load);
    loader_fail(load, MMT_ERROR_UNSUPPORTED, "%s would not use %s%s. %s", load->kind->name, list,
                unlisted ? NAME(load, " and %zu more", unlisted) : "", advice);
}

void check_leftovers(loader *load, const char *advice) {
    check_tensors(load, advice);
    for (setting_id id = 0; id < SETTING_COUNT && load->status == MMT_OK; id++)
        if (!load->consulted[id] && setting_is_callers(&load->settings, id))
            loader_fail(load, MMT_ERROR_SETTING, "the setting \"%s\" does not apply to this %s model",
                        setting_name(id), load->kind->name);
}
