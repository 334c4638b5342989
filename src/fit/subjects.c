#include "fit/subjects.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "dataset/empty_columns.h"
#include "fit/made_rows.h"
#include "fit/row_sample.h"

/* A number has no weight for each subject. Other features can tell them apart only if there are at
 * most so many for each coefficient, and that shows only where subjects differ much. */
static const double SUBJECTS_PER_COEFFICIENT = 20;
static const double LEAST_BY_NUMBERS = 0.2;
static const double LEAST_BY_LEVELS = 0.05;

/* Without names, wider data is pixels or counts. */
enum { MOST_UNNAMED_COLUMNS = 512 };

/* What new subjects lose: a share of the gain over a constant, or a share more loss. */
typedef struct setback {
    double of_gain;
    double of_loss;
} setback;

static const setback WORTH_SHOWING = {0.2, 0.25};
static const setback WORTH_A_CAUTION = {0.4, 0.75};

/* A gain counts as at least this share of the constant's loss, or noise would be a setback. */
static const double LEAST_GAIN = 0.1;

static bool amounts_to(setback limit, const sf_held_out_figures *known, double rise) {
    const double gain =
        fmax(known->constant_loss - known->loss.value, LEAST_GAIN * known->constant_loss);
    return rise >= limit.of_gain * gain || rise >= limit.of_loss * known->loss.value;
}

static bool seems_skilled(const sf_held_out_figures *known) {
    return known->has_skill || known->error.high < known->constant_error ||
           known->loss.value < (1 - LEAST_GAIN) * known->constant_loss;
}

/* ---- Finding the column ---------------------------------------------------------------- */

static steadfit_status consider(const sf_fit *fit, const sf_subject_sample *sample,
                                sf_subject_column column, sf_subject_column *best) {
    SF_TRY(sf_judge_subject_column(sample, &column, sf_fit_error(fit)));
    const double most = SUBJECTS_PER_COEFFICIENT * (double)sf_problem_size(&fit->problem);
    const bool could_matter = column.kind == SF_SUBJECT_LEVELS
                                  ? column.explained >= LEAST_BY_LEVELS
                                  : column.explained >= LEAST_BY_NUMBERS && column.subjects <= most;
    if (could_matter && column.subjects >= SF_MANY_SUBJECTS && column.explained > best->explained) {
        *best = column;
    }
    return STEADFIT_OK;
}

/* About what the loss would rise by without the levels' weights. Where other columns make most of
 * the target's variation, only the model shows that. */
static double stake_of_levels(const sf_fit *fit, const sf_subject_sample *sample, sf_range levels) {
    const sf_problem *problem = &fit->problem;
    if (problem->loss.outputs > 1 || sf_is_sharded(&fit->data->x)) {
        return 0;
    }
    double mean = 0;
    double square = 0;
    for (int64_t k = 0; k < sample->count; k++) {
        const int64_t j = levels.first + sf_level_of_row(&fit->data->x, sample->rows[k], levels);
        if (j < levels.first + levels.count) {
            const double part = fit->solution.coefficients[j] * sf_design_scale(problem->design, j);
            mean += part / (double)sample->count;
            square += part * part / (double)sample->count;
        }
    }
    return sf_problem_curvature(problem) * (square - mean * mean) / 2;
}

/* The one that explains most of the target, if any explains some. Otherwise, the category that has
 * most at `stake`. */
static steadfit_status find_column(const sf_fit *fit, sf_subject_column *best, double *stake) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *data = fit->data;
    const sf_schema *schema = data->schema;
    const bool is_table = schema != NULL && schema->origin == SF_FROM_TABLE;
    const bool has_numbers =
        data->x.columns <= MOST_UNNAMED_COLUMNS && data->x.value_type != SF_ONES;
    sf_subject_sample sample;
    if (!is_table && !has_numbers) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_sample_for_subjects(data, fit->spec->task.classes.count > 0, &memory, &sample,
                                  sf_fit_error(fit)));
    if (is_table && schema->id != NULL) {
        SF_TRY(consider(fit, &sample, (sf_subject_column){.kind = SF_SUBJECT_IDS}, best));
    }
    for (int64_t j = 0, first = 0; j < (is_table ? schema->column_count : data->x.columns); j++) {
        const sf_column *own = is_table ? &schema->columns[j] : &(sf_column){0};
        sf_subject_column column = {SF_SUBJECT_NUMBERS, j, {first, 1}, 0, 0, false};
        if (own->kind == SF_COLUMN_CATEGORY && own->level_count >= SF_MANY_SUBJECTS) {
            column.kind = SF_SUBJECT_LEVELS;
            column.features.count = own->level_count;
        }
        if (own->kind == SF_COLUMN_NUMBER || column.kind == SF_SUBJECT_LEVELS) {
            SF_TRY(consider(fit, &sample, column, best));
        }
        const bool is_fallback = own->kind == SF_COLUMN_CATEGORY &&
                                 column.kind == SF_SUBJECT_LEVELS && best->explained == 0;
        const double own_stake = is_fallback ? stake_of_levels(fit, &sample, column.features) : 0;
        if (own_stake > *stake) {
            *best = column;
            *stake = own_stake;
        }
        first += sf_column_features(own);
    }
    return STEADFIT_OK;
}

/* As the model names it. NULL when memory runs out. */
static const char *name_of(const steadfit_data *data, const sf_subject_column *column,
                           sf_arena *memory) {
    const sf_schema *schema = data->schema;
    if (schema != NULL && schema->origin == SF_FROM_TABLE) {
        return column->kind == SF_SUBJECT_IDS ? schema->id : schema->columns[column->position].name;
    }
    char number[24];
    (void)snprintf(number, sizeof number, "%lld", sf_column_number(data, column->position));
    return sf_arena_copy_text(memory, number);
}

/* ---- Measuring ------------------------------------------------------------------------- */

/* A subject then has next to no say in any weight but its own, which a penalty takes to 0 without
 * it. What it has flatters the loss by at most about 2%. */
static bool levels_dominate(const sf_fit *fit, const sf_subject_column *column) {
    enum { LEVELS_PER_OTHER = 100 };
    const sf_penalty *penalty = &fit->problem.penalty;
    const int64_t others = sf_design_width(fit->problem.design) - column->features.count;
    return column->kind == SF_SUBJECT_LEVELS &&
           column->features.count >= LEVELS_PER_OTHER * others && penalty->factors == NULL &&
           (penalty->lambda > 0 || penalty->l1 > 0) && !fit->spec->bounds.certifies;
}

static steadfit_status score_without_levels(const sf_fit *fit, sf_range levels,
                                            sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const sf_matrix *x = &fit->data->x;
    const int32_t outputs = problem->loss.outputs;
    double *weights = SF_NEW(&memory, double, (outputs * (x->columns + 1)));
    double *slopes = SF_NEW(&memory, double, (x->rows * outputs));
    const sf_held_out result = {.method = SF_HELD_OUT_APPROXIMATE,
                                .estimator = "unseen-level",
                                .how = "the fit without the subject's own weight",
                                .scores = SF_NEW(&memory, double, (x->rows * outputs)),
                                .losses = SF_NEW(&memory, double, x->rows),
                                .alone = SF_NEW(&memory, bool, x->rows)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t j = levels.first; j < levels.first + levels.count; j++) {
        for (int32_t k = 0; k < outputs; k++) {
            weights[k * x->columns + j] =
                -fit->solution.coefficients[j * outputs + k] * sf_design_scale(problem->design, j);
        }
    }
    SF_TRY(sf_raw_scores(sf_fit_run(fit), x, outputs, weights, weights + outputs * x->columns,
                         result.scores));
    problem->loss.kernels->add(x->rows * outputs, 1, fit->solution.scores, result.scores);
    sf_problem_all_losses(problem, result.scores, result.losses, slopes, NULL);
    return sf_held_out_sum_up(fit, &result, figures);
}

/* `source` has the column, which the fit's own data may have lost. */
static steadfit_status measure_new_groups(const sf_fit *fit, const steadfit_data *source,
                                          const sf_subject_column *column, sf_subjects *subjects) {
    SF_SCOPED_ARENA(memory);
    sf_stricter_figures *result = SF_NEW(fit->memory, sf_stricter_figures, 1);
    int32_t *groups = SF_NEW(&memory, int32_t, source->x.rows);
    if (result == NULL || groups == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    steadfit_data data = *fit->data;
    sf_fit grouped = *fit;
    grouped.data = &data;
    data.groups = groups;
    SF_TRY(sf_group_by_subject(source, column, groups, &data.group_count, sf_fit_error(fit)));
    result->column = subjects->column;
    SF_TRY(source == fit->data && levels_dominate(fit, column)
               ? score_without_levels(&grouped, column->features, &result->figures)
               : sf_survey_units(&grouped, &result->figures));
    subjects->new_groups = isnan(result->figures.loss.value) ? NULL : result;
    return STEADFIT_OK;
}

static steadfit_status measure_with_levels(const sf_fit *fit, const steadfit_options *options,
                                           sf_command command, const steadfit_data *data,
                                           sf_subjects *subjects) {
    sf_arena *memory = fit->memory;
    sf_stricter_figures *result = SF_NEW(memory, sf_stricter_figures, 1);
    if (result == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_spec spec;
    sf_fit other;
    steadfit_status status =
        sf_spec_resolve(options, data, command, memory, &spec, sf_fit_error(fit));
    if (status == STEADFIT_OK) {
        spec.gradient.validation = NULL; /* whose rows lack the levels too */
        spec.gradient.patience = 0;
        SF_TRY(sf_fit_pose(sf_fit_run(fit), &spec, data, fit->draw, memory, &other));
        status = sf_fit_solve(&other, SF_FOR_REPORT);
    }
    if (status == STEADFIT_BAD_ARGUMENT || status == STEADFIT_FIT_FAILED) {
        return STEADFIT_OK; /* the options suit only the model that is saved */
    }
    SF_TRY(status);
    result->column = subjects->column;
    SF_TRY(sf_headline_figures(&other, &result->figures));
    subjects->with_levels = isnan(result->figures.loss.value) ? NULL : result;
    return STEADFIT_OK;
}

/* A new subject has no use for the levels' weights, so those need far fewer rows than the others.
 */
static double rows_for_subjects(const sf_fit *fit, const sf_subject_column *column) {
    enum { ROWS_PER_LEVEL = 20 };
    const int64_t levels = column->kind == SF_SUBJECT_LEVELS ? column->features.count : 0;
    return (double)(ROWS_PER_LEVEL * levels +
                    SF_AMPLE_ROWS * (sf_design_width(fit->problem.design) - levels));
}

static steadfit_status assess_kept(const sf_fit *fit, sf_subjects *subjects) {
    sf_subject_column column = {0};
    double stake = 0;
    if (fit->held_out == NULL || seems_skilled(fit->held_out)) {
        SF_TRY(find_column(fit, &column, &stake));
    }
    sf_held_out_figures known = {0};
    if (column.explained > 0 || stake > 0) {
        SF_TRY(sf_headline_figures(fit, &known));
    }
    /* New subjects can lose about what the column explains, and no more. */
    const double at_stake = column.explained > 0 ? column.explained * known.constant_loss : stake;
    if (!seems_skilled(&known) || !amounts_to(WORTH_SHOWING, &known, at_stake)) {
        return STEADFIT_OK;
    }
    sf_subjects found = {.column = name_of(fit->data, &column, fit->memory),
                         .has_levels = column.kind == SF_SUBJECT_LEVELS};
    if (found.column == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    if (sf_is_sharded(&fit->data->x)) {
        *subjects = found;
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    sf_fit thin = *fit;
    SF_TRY(sf_thin_fit(&thin, rows_for_subjects(fit, &column), &memory));
    SF_TRY(measure_new_groups(&thin, thin.data, &column, &found));
    if (found.new_groups != NULL) {
        const double rise = found.new_groups->figures.loss.value - known.loss.value;
        found.carries_skill = amounts_to(WORTH_A_CAUTION, &known, rise);
        *subjects = amounts_to(WORTH_SHOWING, &known, rise) ? found : *subjects;
    }
    return STEADFIT_OK;
}

static steadfit_status assess_lost(const sf_fit *fit, const steadfit_options *options,
                                   sf_command command, const sf_frequent_levels *levels,
                                   sf_subjects *subjects) {
    subjects->column = name_of(levels->with_names, &levels->names, fit->memory);
    subjects->has_levels = true;
    if (sf_is_sharded(&fit->data->x)) {
        return STEADFIT_OK;
    }
    SF_TRY(measure_new_groups(fit, levels->with_names, &levels->names, subjects));
    return measure_with_levels(fit, options, command, levels->with_names, subjects);
}

static steadfit_status assess_made_rows(const sf_fit *fit, sf_subjects *subjects) {
    SF_SCOPED_ARENA(memory);
    /* Measured subjects have said what near copies would. */
    const bool is_open =
        subjects->column == NULL && (fit->held_out == NULL || seems_skilled(fit->held_out));
    const double most = SUBJECTS_PER_COEFFICIENT * (double)sf_design_width(fit->problem.design);
    sf_made_rows made;
    SF_TRY(sf_find_made_rows(fit, is_open ? most : 0, &memory, &made));
    subjects->interpolated_class = made.interpolated_class;
    if (made.clumps == NULL) {
        return STEADFIT_OK;
    }
    sf_stricter_figures *result = SF_NEW(fit->memory, sf_stricter_figures, 1);
    if (result == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    steadfit_data data = *fit->data;
    sf_fit grouped = *fit;
    grouped.data = &data;
    data.groups = made.clumps;
    data.group_count = made.clump_count;
    sf_held_out_figures known;
    SF_TRY(sf_headline_figures(fit, &known));
    SF_TRY(sf_survey_units(&grouped, &result->figures));
    /* Not in the rounding of a perfect fit. */
    const double rise = result->figures.loss.value - known.loss.value - 1e-9 * known.constant_loss;
    if (seems_skilled(&known) && amounts_to(WORTH_SHOWING, &known, rise)) {
        subjects->new_groups = result;
        subjects->has_near_copies = subjects->carries_skill = true;
    }
    return STEADFIT_OK;
}

steadfit_status sf_assess_subjects(const sf_fit *fit, const steadfit_options *options,
                                   sf_command command, const sf_frequent_levels *levels,
                                   sf_subjects *subjects) {
    *subjects = (sf_subjects){.interpolated_class = -1};
    if (fit->data->groups != NULL || !sf_holds_rows_out(options, command)) {
        return STEADFIT_OK;
    }
    sf_fit own;
    SF_TRY(sf_fit_aside(fit, &own));
    SF_TRY(levels->with_names == NULL ? assess_kept(&own, subjects)
                                      : assess_lost(&own, options, command, levels, subjects));
    return assess_made_rows(&own, subjects);
}
