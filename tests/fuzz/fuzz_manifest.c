/* Seeds: tests/data/cli/manifests
 * A second pass must find the same items as the first, and each id must come out as valid JSON. */
#include "cli/common/values.h"
#include "cli/manifest/manifest.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static mmt_status read_all(manifest *list, mmt_error *error) {
    arena memory = {0};
    buffer id = {0};
    item *entry;
    mmt_status status;
    while ((status = manifest_next(list, &memory, &entry, error)) == MMT_OK && entry) {
        id.size = 0;
        (entry->id_is_number ? put_text : put_json_string)(&id, entry->id);
        json_t *value = json_loadb(id.data, id.size, JSON_DECODE_ANY, NULL);
        if (!value)
            abort();
        json_decref(value);
    }
    buffer_free(&id);
    arena_free(&memory);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char path[32];
    static int content;
    if (!content) {
        content = memfd_create("manifest", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", content);
    }
    if (pwrite(content, data, size, 0) != (ssize_t)size || ftruncate(content, (off_t)size))
        abort();

    manifest list;
    mmt_error error;
    if (manifest_open(&list, path, NULL, &error) == MMT_OK && read_all(&list, &error) == MMT_OK) {
        const manifest first = list;
        if (manifest_rewind(&list, &error) != MMT_OK || read_all(&list, &error) != MMT_OK ||
            list.count != first.count || list.checksum != first.checksum)
            abort();
    }
    manifest_close(&list);
    arena_reset(lasting_memory(), 0);
    return 0;
}
