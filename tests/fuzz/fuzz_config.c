/* Seeds: tests/data/weights/config
 * The input serves as each of a model's config files at once. */
#include "support/support.h"
#include "weights/settings.h"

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
    static const char *const families[] = {"mmt", "vit", "vilt", "clip", NULL};
    const checkpoint file = {.name = "weights", .folder = write_folder(data, size), .given_as_folder = true};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        arena memory = {0};
        settings all = {.memory = &memory};
        mmt_error error;
        const char **labels;
        size_t count;
        settings_from_files(&all, &file, families[i], &error);
        if (all.value[SETTING_LABELS] && setting_labels(&all, &labels, &count, &error) != MMT_OK)
            abort();
        arena_free(&memory);
    }
    return 0;
}
