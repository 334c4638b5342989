#include "objective/categories.h"

#include <string.h>

#include "base/error.h"
#include "linalg/moments.h"

/* Shares that sum to 1 within this cover every row. */
static const double ROUNDING = 1e-11;

bool sf_has_free_category(const sf_problem *problem) {
    const sf_categories *categories = problem->penalty.categories;
    bool found = false;
    for (int64_t c = 0; categories != NULL && c < categories->count; c++) {
        found |= categories->list[c].is_free;
    }
    return found;
}

static int64_t end_of(const sf_category *category) {
    return category->features.first + category->features.count;
}

const sf_category *sf_category_of(const sf_categories *categories, int64_t feature) {
    for (int64_t c = 0; categories != NULL && c < categories->count; c++) {
        const sf_category *category = &categories->list[c];
        if (feature >= category->features.first && feature < end_of(category)) {
            return category;
        }
    }
    return NULL;
}

static double share_covered(const sf_category *category, const double *shares) {
    double sum = 0;
    for (int64_t j = category->features.first; j < end_of(category); j++) {
        sum += shares[j];
    }
    return sum;
}

steadfit_status sf_level_shares(const sf_problem *problem, sf_arena *memory, double **shares) {
    const sf_design *design = problem->design;
    *shares = SF_NEW(memory, double, 2 * design->x->columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    return sf_column_moments(design->run, design->x, problem->weights, *shares,
                             *shares + design->x->columns);
}

/* A resample may lack the reference. Any level that it has will then do for the view. */
static int64_t level_to_leave_out(const sf_category *category, const double *shares) {
    int64_t level = category->reference;
    for (int64_t j = category->features.first; j < end_of(category) && shares[level] == 0; j++) {
        level = j;
    }
    return level;
}

steadfit_status sf_leave_out_references(const sf_problem *problem, sf_arena *memory,
                                        sf_design *design) {
    SF_SCOPED_ARENA(scratch);
    if (!sf_has_free_category(problem) || !design->intercept) {
        return STEADFIT_OK;
    }
    double *shares = NULL;
    SF_TRY(sf_level_shares(problem, &scratch, &shares));
    double *scales = SF_NEW(memory, double, design->x->columns);
    if (scales == NULL) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t j = 0; j < design->x->columns; j++) {
        scales[j] = sf_design_scale(design, j);
    }
    const sf_categories *categories = problem->penalty.categories;
    for (const sf_category *at = categories->list; at < categories->list + categories->count;
         at++) {
        if (at->is_free && share_covered(at, shares) > 1 - ROUNDING) {
            scales[level_to_leave_out(at, shares)] = 0;
        }
    }
    design->scales = scales;
    return STEADFIT_OK;
}

/* Sets `levels` to 1 for each row that has one of the category's, and otherwise to 0. */
static steadfit_status count_levels(const sf_problem *problem, const sf_category *category,
                                    const bool *lost, double *levels) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    double *ones = SF_NEW(&memory, double, design->x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t j = category->features.first; j < end_of(category); j++) {
        ones[j] = lost == NULL || !lost[j];
    }
    return sf_raw_scores(design->run, design->x, 1, ones, &(double){0}, levels);
}

steadfit_status sf_find_rows_without_level(const sf_problem *problem, const bool *lost,
                                           sf_arena *memory, bool **lacks) {
    *lacks = NULL;
    if (!sf_has_free_category(problem)) {
        return STEADFIT_OK;
    }
    const sf_categories *categories = problem->penalty.categories;
    double *levels = SF_NEW(memory, double, sf_problem_rows(problem));
    *lacks = SF_NEW(memory, bool, sf_problem_rows(problem));
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t c = 0; c < categories->count; c++) {
        if (categories->list[c].is_free) {
            SF_TRY(count_levels(problem, &categories->list[c], lost, levels));
            for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
                (*lacks)[i] |= levels[i] == 0;
            }
        }
    }
    return STEADFIT_OK;
}

double sf_average_level(const sf_category *category, const double *shares, int32_t outputs,
                        const double *raw) {
    double sum = 0;
    for (int64_t j = category->features.first; j < end_of(category); j++) {
        sum += shares[j] * raw[j * outputs];
    }
    const double covered = share_covered(category, shares);
    return covered > 0 ? sum / covered : 0;
}

/* For one output of raw coefficients. It changes the score of no row that has a level. */
static void shift_levels(const sf_problem *problem, const sf_category *category, double shift,
                         double *raw) {
    const int32_t outputs = problem->loss.outputs;
    for (int64_t j = category->features.first; j < end_of(category); j++) {
        raw[j * outputs] -= shift;
    }
    raw[sf_problem_size(problem) - outputs] += shift;
}

/* Returns whether anything was unsettled. The view can hold no weight for a column that it leaves
 * out. So where no row settles the shift, the average level is shifted to 0. */
static bool settle(const sf_problem *problem, const sf_category *category, const double *shares,
                   double *raw) {
    const sf_design *design = problem->design;
    const int32_t outputs = problem->loss.outputs;
    bool may_shift = design->intercept && share_covered(category, shares) > 1 - ROUNDING;
    bool lacks_level = false;
    for (int64_t j = category->features.first; j < end_of(category); j++) {
        may_shift &= shares[j] == 0 || sf_design_scale(design, j) != 0;
        lacks_level |= shares[j] == 0;
    }
    for (int32_t k = 0; k < outputs && (may_shift || lacks_level); k++) {
        const double average = sf_average_level(category, shares, outputs, raw + k);
        for (int64_t j = category->features.first; j < end_of(category); j++) {
            const bool is_out = !may_shift && sf_design_scale(design, j) == 0;
            raw[j * outputs + k] = shares[j] > 0 || is_out ? raw[j * outputs + k] : average;
        }
        if (may_shift) {
            shift_levels(problem, category, average, raw + k);
        }
    }
    return may_shift || lacks_level;
}

static steadfit_status score_as_average(const sf_problem *problem, const sf_category *category,
                                        const double *shares, const double *raw, double *scores) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = problem->loss.outputs;
    if (problem->weights == NULL || !category->is_free) {
        return STEADFIT_OK;
    }
    double *levels = SF_NEW(&memory, double, sf_problem_rows(problem));
    SF_TRY(memory.failed ? SF_OUT_OF_MEMORY(problem->design->run->error)
                         : count_levels(problem, category, NULL, levels));
    for (int32_t k = 0; k < outputs; k++) {
        const double average = sf_average_level(category, shares, outputs, raw + k);
        for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
            scores[i * outputs + k] += problem->weights[i] == 0 && levels[i] == 0 ? average : 0;
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_average_absent_levels(const sf_problem *problem, double *coefficients,
                                         double *scores) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    const int32_t outputs = problem->loss.outputs;
    if (!sf_has_free_category(problem)) {
        return STEADFIT_OK;
    }
    double *shares = NULL;
    SF_TRY(sf_level_shares(problem, &memory, &shares));
    double *raw = SF_NEW(&memory, double, sf_problem_size(problem));
    sf_passes passes = sf_passes_create(design, outputs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const size_t bytes = (size_t)sf_problem_size(problem) * sizeof *raw;
    memcpy(raw, coefficients, bytes);
    sf_design_to_raw(design, outputs, raw);
    const sf_categories *categories = problem->penalty.categories;
    bool changed = false;
    for (const sf_category *at = categories->list; at < categories->list + categories->count;
         at++) {
        changed |= at->is_free && settle(problem, at, shares, raw);
    }
    if (changed) {
        sf_design_from_raw(design, outputs, memcpy(coefficients, raw, bytes));
    }
    if (changed || problem->weights != NULL) {
        sf_passes_run(&passes, (sf_pass){.coefficients = coefficients, .scores = scores});
    }
    for (int64_t c = 0; c < categories->count; c++) {
        SF_TRY(score_as_average(problem, &categories->list[c], shares, raw, scores));
    }
    return STEADFIT_OK;
}

void sf_measure_from_references(const sf_problem *problem, double *raw) {
    const sf_categories *categories = problem->penalty.categories;
    const int32_t outputs = problem->loss.outputs;
    for (int64_t c = 0; categories != NULL && c < categories->count; c++) {
        const sf_category *category = &categories->list[c];
        for (int32_t k = 0; k < outputs && category->reference >= 0; k++) {
            shift_levels(problem, category, raw[category->reference * outputs + k], raw + k);
        }
    }
}
