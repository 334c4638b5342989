/* A LIBSVM file's targets, gathered in the order of its rows. Only the whole file shows whether
 * they are numbers or text. */
#ifndef SF_IO_LABELS_H
#define SF_IO_LABELS_H

#include "base/cell.h"
#include "base/names.h"
#include "dataset/dataset.h"

typedef struct sf_label {
    sf_cell cell;
    sf_cell_type type;
    double number;
    int64_t line; /* within its chunk, from 0 */
} sf_label;

typedef struct sf_labels {
    steadfit_data *data;
    const steadfit_model *model; /* with a model, unusable targets fail only where needed */
    sf_names words;

    /* While the numbers may be classes, the first spelling of each that is not plainly whole. */
    bool may_be_classes, are_classes;
    sf_names values, spellings;
    steadfit_error clash; /* the first label that has a second spelling */

    sf_buffer is_word; /* a bool for each row; its target is then the word's number */
    int64_t word_rows, number_rows;
    int64_t first_word_line, first_number_line;
} sf_labels;

steadfit_status sf_labels_add(sf_labels *labels, const sf_label *added, size_t count,
                              int64_t first_line, steadfit_error *error);

/* Gives the data its targets and class names, or the reason why it has none. */
steadfit_status sf_labels_finish(sf_labels *labels, steadfit_error *error);

void sf_labels_release(sf_labels *labels);

#endif
