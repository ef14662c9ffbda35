/* Stands in for MSVC's header, of which mmt.h needs only this. */
#include <stddef.h>

size_t strlen(const char *text);
