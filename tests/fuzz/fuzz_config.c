/* Seeds: tests/data/weights/config
 * The input serves as each of a model's config files at once. */
#include "settings/labels.h"
#include "support/companions.h"
#include "support/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The files are links to one in memory, which is many times faster to rewrite. */
static const char *write_folder(const uint8_t *data, size_t size) {
    static const char *folder;
    static int content;
    if (!folder) {
        content = memfd_create("config", 0);
        const char *target = arena_printf(test_memory(), "/proc/self/fd/%d", content);
        folder = test_path("model");
        if (symlink(target, test_path("model/config.json")) ||
            symlink(target, test_path("model/preprocessor_config.json")) ||
            symlink(target, test_path("model/processor_config.json")))
            abort();
    }
    if (pwrite(content, data, size, 0) != (ssize_t)size || ftruncate(content, (off_t)size))
        abort();
    return folder;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const model_files files = {{.name = "weights"}, write_folder(data, size), .given_as_folder = size % 2};
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        arena memory = {0};
        settings all;
        mmt_error error;
        const char **labels;
        size_t count;
        read_companions(files, FAMILIES[i], &(mmt_load_options){0}, &memory, &all, &error);
        if (all.value[SETTING_LABELS] &&
            labels_parse(all.value[SETTING_LABELS], &memory, &labels, &count, &error) != MMT_OK)
            abort();
        arena_free(&memory);
    }
    return 0;
}
