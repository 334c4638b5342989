/* steadfit: regularised linear models, and how far to trust them.
 *
 * Every fit minimises  F(w, b) = mean loss(w.x + b, y) + (lambda / 2) |w|^2 + l1 |w|_1.
 *
 * The library never prints or exits, and keeps no mutable global state. Calls on different
 * handles, and calls that take the same handle as const, may run in several threads at once.
 * Text is UTF-8. Each free function accepts NULL. */
#ifndef STEADFIT_H
#define STEADFIT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define STEADFIT_VERSION "0.1.0"

#if defined(__GNUC__)
#define STEADFIT_API __attribute__((visibility("default")))
#else
#define STEADFIT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct steadfit_options steadfit_options;
typedef struct steadfit_data steadfit_data;
typedef struct steadfit_model steadfit_model;
typedef struct steadfit_report steadfit_report;
typedef struct steadfit_draft steadfit_draft;

/* ---- Errors ---------------------------------------------------------------------------- */

typedef enum steadfit_status {
    STEADFIT_OK = 0,
    STEADFIT_BAD_ARGUMENT = 1, /* an option or argument, or a combination of them */
    STEADFIT_BAD_DATA = 2,     /* the content of a data set or of a model file */
    STEADFIT_IO_FAILED = 3,
    STEADFIT_NO_MEMORY = 4,
    STEADFIT_FIT_FAILED = 5, /* no usable model; a missed tolerance is an outcome in the report */
    STEADFIT_CANCELLED = 6
} steadfit_status;

/* Filled in by a call that fails. Pass NULL to get the status alone. */
typedef struct steadfit_error {
    steadfit_status status;
    char message[1020];
} steadfit_error;

/* ---- The build ------------------------------------------------------------------------- */

STEADFIT_API const char *steadfit_version(void);

/* The best kernel set that this CPU runs: "avx512", "avx2" or "portable". */
STEADFIT_API const char *steadfit_kernels(void);

/* The CPU type that OpenBLAS chose its kernels for. */
STEADFIT_API const char *steadfit_blas_core(void);

/* ---- Options --------------------------------------------------------------------------- */

/* Returns the defaults, or NULL when memory runs out. */
STEADFIT_API steadfit_options *steadfit_options_create(void);
STEADFIT_API void steadfit_options_free(steadfit_options *options);

/* Names and values are the command line's, without the dashes: ("lambda", "1e-4").
 * A switch takes "true" or "false". */
STEADFIT_API steadfit_status steadfit_options_set(steadfit_options *options, const char *name,
                                                  const char *value, steadfit_error *error);

/* Lists every option under "options", with its name, kind, default, range, help and the
 * commands that it bears on. */
STEADFIT_API steadfit_status steadfit_options_describe(steadfit_report **report,
                                                       steadfit_error *error);

/* The name that a mistyped word was most likely meant to be, or NULL if none is near. */
STEADFIT_API const char *steadfit_nearest(const char *word, const char *const *names,
                                          int64_t count);

/* Called often during long work, always on the thread that made the call. `done` is the share
 * of the stage that is finished, or NaN. Returning false cancels the work. */
typedef bool (*steadfit_monitor)(void *context, const char *stage, double done);

STEADFIT_API void steadfit_options_set_monitor(steadfit_options *options, steadfit_monitor monitor,
                                               void *context);

/* ---- Clusters -------------------------------------------------------------------------- */

/* Several processes that each hold a share of one file's rows. The caller supplies the exchanges,
 * from MPI for example. They are called on the thread that called the library, and cannot fail. */
typedef struct steadfit_cluster {
    int32_t rank; /* from 0 */
    int32_t size;
    void *context;

    /* Replaces each value by its sum, or its maximum, over the processes. All must get the same
     * bits. */
    void (*reduce)(void *context, double *values, int64_t count, bool to_largest);

    /* Process r has the bytes from starts[r] up to starts[r + 1]. Gives all of them to all. */
    void (*gather)(void *context, void *bytes, const int64_t *starts);

    /* The library counts the exchanges here, and the bytes of their results. */
    int64_t rounds, bytes;
} steadfit_cluster;

/* Every process calls this once its other options are set, and then makes the same calls of
 * steadfit_data_read and steadfit_fit, _audit or _path. Each gets the whole result. A call may fail
 * on one process alone, as when its memory runs out; the caller must then end the others.
 * The cluster is borrowed, by the options and by the data that is read with them. */
STEADFIT_API steadfit_status steadfit_options_set_cluster(steadfit_options *options,
                                                          steadfit_cluster *cluster,
                                                          steadfit_error *error);

/* ---- Data ------------------------------------------------------------------------------ */

typedef enum steadfit_type {
    STEADFIT_FLOAT32 = 1,
    STEADFIT_FLOAT64 = 2,
    STEADFIT_INT32 = 3,
    STEADFIT_INT64 = 4
} steadfit_type;

/* Borrows a row-major array, which must outlive the handle. `options` may be NULL. */
STEADFIT_API steadfit_status steadfit_data_from_dense(int64_t rows, int64_t columns,
                                                      steadfit_type value_type, const void *values,
                                                      const steadfit_options *options,
                                                      steadfit_data **data, steadfit_error *error);

/* Borrows compressed sparse rows, with indices from 0 and rows + 1 offsets. If a row's indices
 * are unsorted or repeated, the handle holds a sorted copy with the repeats summed. */
STEADFIT_API steadfit_status steadfit_data_from_csr(int64_t rows, int64_t columns,
                                                    steadfit_type offset_type, const void *offsets,
                                                    steadfit_type index_type, const void *indices,
                                                    steadfit_type value_type, const void *values,
                                                    const steadfit_options *options,
                                                    steadfit_data **data, steadfit_error *error);

/* Reads a LIBSVM file or a table, plain or compressed, or maps a cache; "-" is standard input. With
 * a model, the file is read as that model's training file was, and its targets may be absent. A
 * cache is refused where its source would be read otherwise than it was. */
STEADFIT_API steadfit_status steadfit_data_read(const char *path, const steadfit_options *options,
                                                const steadfit_model *model, steadfit_data **data,
                                                steadfit_error *error);

/* Reads a file as steadfit_data_read does, but with scratch files in the place of memory, and
 * replaces `cache` by a cache of it in one step. `like` is the model, or NULL for a cache to train
 * on. `report` may be NULL. */
STEADFIT_API steadfit_status steadfit_convert(const char *source, const char *cache,
                                              const steadfit_options *options,
                                              const steadfit_model *like, steadfit_report **report,
                                              steadfit_error *error);

/* A table's column: either `numbers`, with NaN for a missing cell, or `codes`, which are positions
 * in `levels`, with -1 for a missing cell. */
typedef struct steadfit_column {
    const char *name;
    const double *numbers;
    const int32_t *codes;
    const char *const *levels;
    int32_t level_count;
} steadfit_column;

/* Copies the columns, and types and encodes them exactly as steadfit_data_read does a file's. The
 * options give columns their roles. Without the option "target", set the targets afterwards. */
STEADFIT_API steadfit_status steadfit_data_from_columns(int64_t rows, int32_t column_count,
                                                        const steadfit_column *columns,
                                                        const steadfit_options *options,
                                                        const steadfit_model *model,
                                                        steadfit_data **data,
                                                        steadfit_error *error);

/* Arrow's C data and stream interfaces, under the guards that their specification gives. */
// NOLINTBEGIN(readability-identifier-naming)
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif
// NOLINTEND(readability-identifier-naming)

/* The same for a stream of record batches, which it reads to the end and always releases. */
STEADFIT_API steadfit_status steadfit_data_from_arrow(struct ArrowArrayStream *stream,
                                                      const steadfit_options *options,
                                                      const steadfit_model *model,
                                                      steadfit_data **data, steadfit_error *error);

/* That call in two steps, for a caller that adds columns or must know the rows first. */

typedef enum steadfit_levels {
    STEADFIT_AS_IN_A_FILE,
    STEADFIT_CATEGORICAL, /* as if that option named the column: a stream's dictionary of numbers */
    STEADFIT_VERBATIM     /* likewise: one of text */
} steadfit_levels;

/* One more format: each value is a `const char *`, in the array's second buffer. */
#define STEADFIT_C_STRINGS "_c_strings"

typedef struct steadfit_field {
    const char *name;
    const char *format;            /* Arrow's; with a dictionary, that of its indices */
    const char *dictionary_format; /* or NULL. The index -1 is a missing cell. */
    steadfit_levels levels;
    int64_t stride; /* bytes from one value of a fixed width to the next, or 0 if they are packed */
    int64_t chunk_count;
    const struct ArrowArray *chunks;
} steadfit_field;

/* It may go on with the columns of `sparse`, which has no missing cell. They are always numbers,
 * and stay sparse. With a model, they must be its last columns. If they stood among the others,
 * `sparse_positions` says where, rising from 0, and a model keeps each as its "position". */
typedef struct steadfit_table {
    int64_t rows;
    int32_t field_count;
    const steadfit_field *fields;
    const steadfit_data *sparse; /* or NULL */
    const char *const *sparse_names;
    const int64_t *sparse_positions; /* or NULL */
} steadfit_table;

/* Holds a stream's batches, and copies none. A stream that is not of records is one field. */
STEADFIT_API steadfit_status steadfit_table_from_arrow(struct ArrowArrayStream *stream,
                                                       steadfit_table **table,
                                                       steadfit_error *error);

/* Only for a table that steadfit_table_from_arrow made. */
STEADFIT_API void steadfit_table_free(steadfit_table *table);

STEADFIT_API steadfit_status steadfit_data_from_table(const steadfit_table *table,
                                                      const steadfit_options *options,
                                                      const steadfit_model *model,
                                                      steadfit_data **data, steadfit_error *error);

/* Copies one number for each row: a regression target, or a class. */
STEADFIT_API steadfit_status steadfit_data_set_targets(steadfit_data *data, const double *targets,
                                                       steadfit_error *error);

/* Copies text classes: row i belongs to names[codes[i]]. */
STEADFIT_API steadfit_status steadfit_data_set_classes(steadfit_data *data, const int32_t *codes,
                                                       int32_t name_count, const char *const *names,
                                                       steadfit_error *error);

/* For several targets: call it after each steadfit_data_set_targets or _classes. It keeps what was
 * set under this name, and makes way for the next. A table's are listed in the option "target". */
STEADFIT_API steadfit_status steadfit_data_add_target(steadfit_data *data, const char *name,
                                                      steadfit_error *error);

/* Copies one weight >= 0 for each row. In a fit, weight k equals k copies. Held out or
 * resampled, a weighted row goes whole, and a counted row one copy at a time. In a table that was
 * read with a weight column, a row still counts once for "min-level-rows". */
STEADFIT_API steadfit_status steadfit_data_set_weights(steadfit_data *data, const double *weights,
                                                       bool are_counts, steadfit_error *error);

/* Copies a number for each row that is added to its score, for a loss with one output. For an
 * exposure, give its logarithm. A model that was fitted with offsets needs them for new rows too.
 */
STEADFIT_API steadfit_status steadfit_data_set_offsets(steadfit_data *data, const double *offsets,
                                                       steadfit_error *error);

/* Whole-number weights, taken as if each row were written out so often: as counts, unless the
 * repeats are beyond chance. Then they are copies, and a row goes whole. */
STEADFIT_API steadfit_status steadfit_data_set_repeats(steadfit_data *data, const double *repeats,
                                                       steadfit_error *error);

/* Rows with the same key form a group, which is held out or resampled whole. */
STEADFIT_API steadfit_status steadfit_data_set_groups(steadfit_data *data, const int64_t *keys,
                                                      steadfit_error *error);

STEADFIT_API int64_t steadfit_data_rows(const steadfit_data *data);
STEADFIT_API int64_t steadfit_data_columns(const steadfit_data *data);

/* The row's cell in the table's `id` column, or NULL without one. */
STEADFIT_API const char *steadfit_data_row_id(const steadfit_data *data, int64_t row);

/* The text of a reading option, such as "id", that a cache was converted with; otherwise NULL. */
STEADFIT_API const char *steadfit_data_setting(const steadfit_data *data, const char *name);

/* Sentences on how the data was read, from index 0; NULL past the last. */
STEADFIT_API const char *steadfit_data_note(const steadfit_data *data, int32_t index);

/* The same by position in the table, where rows that were left out count too. */
STEADFIT_API const char *steadfit_data_source_id(const steadfit_data *data, int64_t position);

STEADFIT_API void steadfit_data_free(steadfit_data *data);

/* ---- Fitting --------------------------------------------------------------------------- */

/* Trains a model. If the solver misses its tolerance, the call still succeeds, and the report
 * has "converged": false beside the gap that it reached. `report` may be NULL. */
STEADFIT_API steadfit_status steadfit_fit(const steadfit_data *data,
                                          const steadfit_options *options, steadfit_model **model,
                                          steadfit_report **report, steadfit_error *error);

/* The exact solver starts from this model's weights, if their shape fits. That changes only its
 * time. The model is borrowed; NULL takes it away. */
STEADFIT_API void steadfit_options_set_guess(steadfit_options *options,
                                             const steadfit_model *model);

/* Needs no data. From the options "loss", "row-norm", "weight-norm" and "epsilon", reports the
 * rows, penalty and steps that each theorem asks for; from "rows" and "gamma", how long SGD may
 * run. A fit's own guarantees are in its report, and the option "certify" enforces what they
 * assume. */
STEADFIT_API steadfit_status steadfit_plan(const steadfit_options *options,
                                           steadfit_report **report, steadfit_error *error);

/* Trains the same model, then holds out each row, and runs the experiments that the options
 * "bootstrap" and "replace" ask for. The report has a fit's entries and more, and the tables
 * "rows", "coefficients" and, after a bootstrap, "resamples". */
STEADFIT_API steadfit_status steadfit_audit(const steadfit_data *data,
                                            const steadfit_options *options, steadfit_model **model,
                                            steadfit_report **report, steadfit_error *error);

/* ---- Gradient methods ------------------------------------------------------------------ */

/* Fits go on from this model, and take its settings where the options give none. It is borrowed;
 * NULL takes it away. A file to train on must be read with the model. */
STEADFIT_API void steadfit_options_set_start(steadfit_options *options,
                                             const steadfit_model *model);

/* Fits measure the loss on this data after each epoch, and stop early on it. It is borrowed too. */
STEADFIT_API void steadfit_options_set_validation(steadfit_options *options,
                                                  const steadfit_data *data);

/* Reads a file as a model that is fitted on `training` would. */
STEADFIT_API steadfit_status steadfit_data_read_like(const char *path,
                                                     const steadfit_options *options,
                                                     const steadfit_data *training,
                                                     steadfit_data **data, steadfit_error *error);

/* A caller's own loss. Its functions are called on the thread that called the library. */
typedef struct steadfit_objective {
    int64_t rows;
    int64_t size; /* the number of parameters */
    void *context;

    /* Returns one row's loss. Unless `gradient` is NULL, adds the loss's gradient to its zeros. */
    double (*loss)(void *context, int64_t row, const double *parameters, double *gradient);

    /* Optional. After each step, replaces the parameters by their projection on a convex set, or
     * by their image under the proximal map of `step` times a convex function. */
    void (*project)(void *context, double step, double *parameters);

    /* What the caller vouches for, for every possible row. 0 means unknown. */
    double lipschitz;  /* rho: the largest norm of a gradient */
    double smoothness; /* beta: the Lipschitz constant of the gradient */
    double loss_range; /* the largest loss minus the smallest */
    bool convex;
} steadfit_objective;

/* Minimises the mean loss plus the options' penalties (none by default), by SGD or, with the
 * solver "gd", by gradient descent. `parameters` holds the start, and receives the result if the
 * call succeeds. `report` may be NULL. The option "replace" adds paired runs to it. */
STEADFIT_API steadfit_status steadfit_minimise(const steadfit_objective *objective,
                                               const steadfit_options *options, double *parameters,
                                               steadfit_report **report, steadfit_error *error);

/* Solves for values of l1 from the smallest that gives the empty model down. The report has each
 * point's weights and held-out loss under "path". */
STEADFIT_API steadfit_status steadfit_path(const steadfit_data *data,
                                           const steadfit_options *options,
                                           steadfit_report **report, steadfit_error *error);

/* ---- Checkpoints ----------------------------------------------------------------------- */

/* With the option "checkpoint", steadfit_fit, _audit and _path save their progress in that file,
 * resume from it, and remove it when they succeed. A caller that must first store the results sets
 * "keep-checkpoint", and removes the file afterwards. */

/* Fails unless a checkpoint can be written here, over nothing but another. `exists` may be NULL. */
STEADFIT_API steadfit_status steadfit_checkpoint_check(const char *path, bool *exists,
                                                       steadfit_error *error);

/* Succeeds if there is no file, and refuses one that is not a checkpoint. */
STEADFIT_API steadfit_status steadfit_checkpoint_remove(const char *path, steadfit_error *error);

/* Whether writing to both paths would lose one of the two files. Neither need exist yet. */
STEADFIT_API bool steadfit_same_output(const char *first, const char *second);

/* ---- Models ---------------------------------------------------------------------------- */

/* A fit of several targets gives a model that holds a whole model for each, and reports that list
 * each one's under "targets". Only those models have columns, classes and weights; they live as
 * long as the one that holds them. The count is 0 for any other model. */
STEADFIT_API int32_t steadfit_model_target_count(const steadfit_model *model);
STEADFIT_API const steadfit_model *steadfit_model_target(const steadfit_model *model,
                                                         int32_t index);
STEADFIT_API const char *steadfit_model_target_name(const steadfit_model *model, int32_t index);

STEADFIT_API int64_t steadfit_model_columns(const steadfit_model *model);

/* A table's columns, each of which may give several of those; for other data, the same. */
STEADFIT_API int64_t steadfit_model_input_count(const steadfit_model *model);

/* Scores for each row: one for each of several targets, or for each class with softmax or with more
 * than two; otherwise 1. */
STEADFIT_API int32_t steadfit_model_outputs(const steadfit_model *model);

/* Classes are sorted; a regression model has none. */
STEADFIT_API int32_t steadfit_model_class_count(const steadfit_model *model);
STEADFIT_API const char *steadfit_model_class_name(const steadfit_model *model, int32_t index);
STEADFIT_API bool steadfit_model_has_probabilities(const steadfit_model *model);

/* outputs x columns weights, and one intercept for each output, in the data's own units. */
STEADFIT_API const double *steadfit_model_weights(const steadfit_model *model);
STEADFIT_API const double *steadfit_model_intercepts(const steadfit_model *model);

/* Fills the arrays that are not NULL: one prediction for each row (a number, or the index of a
 * class), rows x outputs scores, and rows x classes probabilities. With several targets each is
 * rows x targets, and a probability is the positive class's, or NaN. */
STEADFIT_API steadfit_status steadfit_predict(const steadfit_model *model,
                                              const steadfit_data *data,
                                              const steadfit_options *options, double *predictions,
                                              double *scores, double *probabilities,
                                              steadfit_error *error);

/* For a model that was tuned, audited or fitted with "hold-back": each row's low and high end,
 * which hold its target as often as the option "interval" says; an open end is infinite. For
 * classes there is a number for each, which is 1 if it is in the row's set and otherwise 0. With
 * several targets a row has two numbers for each. `report` may be NULL, and says whether that is
 * proven. */
STEADFIT_API steadfit_status steadfit_predict_interval(const steadfit_model *model,
                                                       const steadfit_data *data,
                                                       const steadfit_options *options,
                                                       double *intervals, steadfit_report **report,
                                                       steadfit_error *error);

/* Reports "cautions", with the code "out-of-range" if columns lie far outside what the model was
 * trained on, or have clearly moved. An evaluation includes it. `scores` is NULL, or has
 * steadfit_predict's, which save a pass over a large array. */
STEADFIT_API steadfit_status steadfit_check_rows(const steadfit_model *model,
                                                 const steadfit_data *data,
                                                 const steadfit_options *options,
                                                 const double *scores, steadfit_report **report,
                                                 steadfit_error *error);

/* Splits the scores of `count` rows from `first` into count x (inputs + 1) x outputs parts, which
 * sum to them: one for each input, and then the baseline, with any offset. An input's part is
 * measured from its mean in training if the model was standardised, and otherwise from 0. */
STEADFIT_API steadfit_status steadfit_contributions(const steadfit_model *model,
                                                    const steadfit_data *data,
                                                    const steadfit_options *options, int64_t first,
                                                    int64_t count, double *parts,
                                                    steadfit_error *error);

/* Reports the features that the model's weights multiply, as compressed sparse rows: the table
 * "rows" has each one's "end" in the table "entries", which has a "feature" and its "value". */
STEADFIT_API steadfit_status steadfit_transform(const steadfit_model *model,
                                                const steadfit_data *data,
                                                const steadfit_options *options,
                                                steadfit_report **report, steadfit_error *error);

/* Reports the table "columns", with each one's "effect": the standard deviation, over these rows,
 * of its part of the score. A table has a line for each of the model's "inputs". */
STEADFIT_API steadfit_status steadfit_effects(const steadfit_model *model,
                                              const steadfit_data *data,
                                              const steadfit_options *options,
                                              steadfit_report **report, steadfit_error *error);

/* Reports test metrics, with intervals. */
STEADFIT_API steadfit_status steadfit_evaluate(const steadfit_model *model,
                                               const steadfit_data *data,
                                               const steadfit_options *options,
                                               steadfit_report **report, steadfit_error *error);

/* Reports the coefficients, and how the model was made. */
STEADFIT_API steadfit_status steadfit_model_describe(const steadfit_model *model,
                                                     steadfit_report **report,
                                                     steadfit_error *error);

/* Replaces the file in one step, and keeps who may use it; after a failure an existing file is
 * untouched. One that cannot be renamed over, such as a mount point, gets a finished copy. */
STEADFIT_API steadfit_status steadfit_model_save(const steadfit_model *model, const char *path,
                                                 steadfit_error *error);
STEADFIT_API steadfit_status steadfit_model_load(const char *path, steadfit_model **model,
                                                 steadfit_error *error);

/* The same without a file. The caller releases the text with free(). */
STEADFIT_API steadfit_status steadfit_model_to_text(const steadfit_model *model, char **text,
                                                    steadfit_error *error);
STEADFIT_API steadfit_status steadfit_model_from_text(const char *text, steadfit_model **model,
                                                      steadfit_error *error);

/* Writes that text. The caller checks the stream for errors. */
STEADFIT_API steadfit_status steadfit_model_write(const steadfit_model *model, FILE *stream,
                                                  steadfit_error *error);

/* The model as a program that predicts without this library, in the language of the option "to":
 * "sql" or "c". The caller releases the text with free(). */
STEADFIT_API steadfit_status steadfit_export(const steadfit_model *model,
                                             const steadfit_options *options, char **text,
                                             steadfit_error *error);

/* The formula that exports are written from. Its form may change between versions. */
STEADFIT_API steadfit_status steadfit_model_formula(const steadfit_model *model,
                                                    const steadfit_options *options,
                                                    steadfit_report **report,
                                                    steadfit_error *error);

STEADFIT_API void steadfit_model_free(steadfit_model *model);

/* ---- Reports --------------------------------------------------------------------------- */

/* A report is one JSON object. Its text and strings live as long as the handle.
 * Returns NULL when memory runs out. */
STEADFIT_API const char *steadfit_report_json(steadfit_report *report);

/* A path joins keys and list positions with dots: "train.loss", "guarantees.0.value".
 * true and false read as 1 and 0. An absent or null entry gives NaN, or NULL for text. */
STEADFIT_API double steadfit_report_number(const steadfit_report *report, const char *path);
STEADFIT_API const char *steadfit_report_text(const steadfit_report *report, const char *path);

/* A report may also hold tables: named columns of numbers, which are not part of its JSON and
 * live as long as the handle. NaN stands for no value. An unknown table has length 0. */
STEADFIT_API int64_t steadfit_report_table_length(const steadfit_report *report, const char *table);

/* NULL past the last column. */
STEADFIT_API const char *steadfit_report_column_name(const steadfit_report *report,
                                                     const char *table, int32_t position);

/* NULL for an unknown name. */
STEADFIT_API const double *steadfit_report_column(const steadfit_report *report, const char *table,
                                                  const char *name);

/* Puts the report of a fit, an audit, a path, an evaluation or a plan in plain words; with a NULL
 * report, the model. Given a fit's model and data too, it takes one pass to rank the columns.
 * The summary lists "entries" in reading order. Each has
 *   "heading"  empty if the entry goes on with the one above
 *   "text"     which may hold users' names, unescaped
 *   "level"    "summary", "detail" or "guarantee"
 *   "tone"     "plain", "warning", "aside" or "command"
 *   "table"    optional: "headings", "numeric" (true for each such column) and "rows" of text */
STEADFIT_API steadfit_status steadfit_summarise(const steadfit_report *report,
                                                const steadfit_model *model,
                                                const steadfit_data *data,
                                                const steadfit_options *options,
                                                steadfit_report **summary, steadfit_error *error);

/* An audit's report as one self-contained HTML page, which has every chart if the audit had the
 * option "full". `command` is shown as the way to repeat it, and may be NULL. The caller releases
 * the text with free(). */
STEADFIT_API steadfit_status steadfit_report_html(const steadfit_report *report,
                                                  const char *command, char **text,
                                                  steadfit_error *error);

STEADFIT_API void steadfit_report_free(steadfit_report *report);

/* ---- Files ----------------------------------------------------------------------------- */

/* Returns false when memory runs out. Errors of the stream need no check. */
typedef bool (*steadfit_writer)(FILE *stream, const void *context);

/* Writes any file as steadfit_model_save does: after a failure an existing one is untouched. */
STEADFIT_API steadfit_status steadfit_replace_file(const char *path, steadfit_writer write,
                                                   const void *context, steadfit_error *error);

/* Call it before long work: it fails if the path cannot be written, and changes nothing. */
STEADFIT_API steadfit_status steadfit_check_output(const char *path, steadfit_error *error);

/* A draft is a finished file that has not yet taken its place, so that a run can write all of its
 * files before it replaces any. A pipe or a device is written at once, and its draft is NULL. */
STEADFIT_API steadfit_status steadfit_draft_write(const char *path, steadfit_writer write,
                                                  const void *context, steadfit_draft **draft,
                                                  steadfit_error *error);

/* As steadfit_convert, but leaves a draft. */
STEADFIT_API steadfit_status steadfit_draft_convert(const char *source, const char *cache,
                                                    const steadfit_options *options,
                                                    const steadfit_model *like,
                                                    steadfit_draft **draft,
                                                    steadfit_report **report,
                                                    steadfit_error *error);

/* Puts each draft that is not NULL in its place, once. The caller still frees them. */
STEADFIT_API steadfit_status steadfit_drafts_commit(steadfit_draft *const *drafts, int32_t count,
                                                    steadfit_error *error);

/* Discards a draft that was not committed. */
STEADFIT_API void steadfit_draft_free(steadfit_draft *draft);

#ifdef __cplusplus
}
#endif

#endif
