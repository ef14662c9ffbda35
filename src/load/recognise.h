/* Finds the network among a file's tensors: its kind, and the prefix that wrappers have given its names. */
#pragma once

#include "load/loader.h"

/* Sets load->kind and load->prefix. If the file holds none of `kinds`, load->kind stays NULL and nothing
 * fails, so that the caller may give a better reason than fail_unrecognised does. */
void find_network(loader *load, const signature *const *kinds, size_t count);
void fail_unrecognised(loader *load, const signature *const *kinds, size_t count);
