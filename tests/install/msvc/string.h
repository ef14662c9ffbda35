/* Stands in for MSVC's header, of which mmt.h needs only these. */
#include <stddef.h>

size_t strlen(const char *text);
void *memset(void *to, int byte, size_t size);
