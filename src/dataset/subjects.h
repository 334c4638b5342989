/* Columns that may say whose row it is: a category of many levels, or whole numbers that repeat.
 * They are judged on a sample of the rows, without a model. */
#ifndef SF_DATASET_SUBJECTS_H
#define SF_DATASET_SUBJECTS_H

#include "dataset/schema.h"

/* Fewer are the levels of an ordinary category, which new rows have too. */
enum { SF_MANY_SUBJECTS = 20 };

typedef enum sf_subject_kind {
    SF_SUBJECT_LEVELS,
    SF_SUBJECT_NUMBERS,
    SF_SUBJECT_IDS /* the cells of --id */
} sf_subject_kind;

typedef struct sf_subject_column {
    sf_subject_kind kind;
    int64_t position;  /* among the schema's columns, if it has any */
    sf_range features; /* its levels, or its number */
    double subjects;   /* that have several rows in the sample */

    /* The share of the target's variation that goes with the subject, less what chance would give.
     * For numbers, only what does not run smoothly with them. 0 if it could be chance. */
    double explained;
    bool fixes_target; /* which hardly varies within a subject */
} sf_subject_column;

/* The sample, which is common to a cluster but for its rows. */
typedef struct sf_subject_sample {
    const steadfit_data *data;
    const int64_t *rows;
    int64_t local_count;
    int64_t count;
    double *targets; /* the numbers of the classes, or else the targets' ranks */
    int64_t classes; /* 0 for ranks */
} sf_subject_sample;

/* Two values are always classes. */
steadfit_status sf_sample_for_subjects(const steadfit_data *data, bool has_classes,
                                       sf_arena *memory, sf_subject_sample *sample,
                                       steadfit_error *error);

/* Fills in what follows the column's features. */
steadfit_status sf_judge_subject_column(const sf_subject_sample *sample, sf_subject_column *column,
                                        steadfit_error *error);

/* Numbers the subjects of this process's rows. A row that names none is its own. */
steadfit_status sf_group_by_subject(const steadfit_data *data, const sf_subject_column *column,
                                    int32_t *groups, int32_t *count, steadfit_error *error);

#endif
