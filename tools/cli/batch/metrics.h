/* How predictions compare with a manifest's labels, as scikit-learn counts it. */
#pragma once

#include "cli/common/program.h"

typedef struct class_counts {
    size_t support, predicted, correct;
} class_counts;

/* A cell of the confusion matrix that is not 0. */
typedef struct confusion_cell {
    size_t truth, predicted, count;
} confusion_cell;

typedef struct metrics {
    const char *const *labels;
    size_t classes;
    size_t *by_name;    /* the classes in the order of their names, ignoring case */
    bool numeric_names; /* some name is a number, so a number is never taken for an index */
    class_counts *counts;
    confusion_cell *cells; /* in no order, and with repeats, until they are merged */
    size_t cell_count, cell_capacity;
    size_t items, correct;
    size_t failed; /* labelled items with no prediction, which are left out */
} metrics;

/* Its memory lasts until the program ends. */
metrics metrics_start(const mmt_info *info);

/* The class that a manifest's label means: by name, else by name in any case, else by index. */
mmt_status metrics_find_class(const metrics *tally, const char *label, size_t *class, mmt_error *error);

void metrics_add(metrics *tally, size_t truth, size_t predicted);

/* Leaves each cell once, in the order of the matrix. */
void metrics_merge_cells(metrics *tally);
