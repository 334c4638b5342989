#include "objective/categories.h"

#include <string.h>

#include "base/error.h"
#include "linalg/moments.h"

/* Shares that sum to 1 within this cover every row. */
static const double ROUNDING = 1e-11;

static bool has_free(const sf_problem *problem) {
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
    if (!has_free(problem) || !design->intercept) {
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

steadfit_status sf_average_absent_levels(const sf_problem *problem, double *coefficients,
                                         double *scores) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    const int32_t outputs = problem->loss.outputs;
    if (!has_free(problem)) {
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
    for (int64_t c = 0; c < categories->count; c++) {
        changed |=
            categories->list[c].is_free && settle(problem, &categories->list[c], shares, raw);
    }
    if (changed) {
        sf_design_from_raw(design, outputs, raw);
        memcpy(coefficients, raw, bytes);
        sf_passes_run(&passes, (sf_pass){.coefficients = coefficients, .scores = scores});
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
