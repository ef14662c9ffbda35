#include "cli/common/replaced.h"

#include "cli/common/output.h"

void replaced_add(replaced_files *replaced, const char *path) {
    if (!output_is_direct(path) && system_describe(path, true, &replaced->files[replaced->count]))
        replaced->count++;
}

mmt_status replaced_check_facts(const replaced_files *replaced, const char *input, const file_facts *about,
                                mmt_error *error) {
    for (size_t i = 0; i < replaced->count; i++)
        if (same_file(about, &replaced->files[i]))
            return FAIL_USAGE(error, "%s is an input, and the output would replace it", input);
    return MMT_OK;
}

mmt_status replaced_check(const replaced_files *replaced, const char *input, mmt_error *error) {
    file_facts about;
    const bool exists = replaced->count && input && system_describe(input, true, &about);
    return exists ? replaced_check_facts(replaced, input, &about, error) : MMT_OK;
}
