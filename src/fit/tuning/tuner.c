#include "fit/tuning/tuner.h"

#include <math.h>

#include "base/error.h"

int sf_curve_best(const sf_curve *curve) {
    int best = -1;
    for (int k = 0; k < curve->count; k++) {
        const double risk = curve->points[k].risk;
        best = isfinite(risk) && (best < 0 || risk < curve->points[best].risk) ? k : best;
    }
    return best;
}

int sf_curve_within_one_se(const sf_curve *curve) {
    const sf_candidate *points = curve->points;
    const int best = sf_curve_best(curve);
    for (int k = 0; k < best; k++) {
        if (points[k].risk <= points[best].risk + points[best].standard_error) {
            return k;
        }
    }
    return best;
}

int sf_curve_choice(const sf_curve *curve) {
    return curve->one_se ? sf_curve_within_one_se(curve) : sf_curve_best(curve);
}

static bool is_stronger(const sf_candidate *a, const sf_candidate *b) {
    if (a->lambda != b->lambda) {
        return a->lambda > b->lambda;
    }
    return a->l1 != b->l1 ? a->l1 > b->l1 : a->epochs < b->epochs;
}

static void insert(sf_curve *curve, const sf_candidate *candidate) {
    int at = curve->count++;
    for (; at > 0 && is_stronger(candidate, &curve->points[at - 1]); at--) {
        curve->points[at] = curve->points[at - 1];
    }
    curve->points[at] = *candidate;
}

static void serialise_tuner(sf_state *state, void *context) {
    sf_tuner *tuner = context;
    tuner->measured = (int)sf_serialise_count(state, tuner->measured, tuner->capacity);
    for (int k = 0; k < tuner->measured; k++) {
        SF_SERIALISE(state, tuner->measurements[k].train_loss);
        SF_SERIALISE(state, tuner->measurements[k].risk);
        SF_SERIALISE(state, tuner->measurements[k].standard_error);
    }
    if (tuner->criterion->serialise != NULL) {
        tuner->criterion->serialise(state, tuner->context);
    }
}

steadfit_status sf_tuner_start(sf_tuner *tuner, sf_arena *memory) {
    tuner->curve = SF_NEW(memory, sf_curve, 1);
    sf_candidate *points = SF_NEW(memory, sf_candidate, tuner->capacity);
    tuner->measurements = SF_NEW(memory, sf_candidate, tuner->capacity);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(tuner->run->error);
    }
    *tuner->curve = (sf_curve){.one_se = tuner->one_se, .points = points};
    return sf_stage_enter(&tuner->stage, tuner->run->stages, tuner->criterion->stage,
                          serialise_tuner, tuner);
}

static steadfit_status measure(sf_tuner *tuner, sf_candidate candidate) {
    const sf_criterion *criterion = tuner->criterion;
    const double done = tuner->fills ? (double)tuner->measured / tuner->capacity : NAN;
    SF_TRY(sf_run_poll(tuner->run, criterion->activity, done));
    candidate.train_loss = candidate.risk = candidate.standard_error = NAN;
    const steadfit_status status = criterion->measure(tuner->context, &candidate);
    SF_TRY(status == STEADFIT_FIT_FAILED && criterion->may_diverge ? STEADFIT_OK : status);
    tuner->measurements[tuner->measured++] = candidate;
    return sf_stage_mark(&tuner->stage);
}

steadfit_status sf_tuner_try(sf_tuner *tuner, sf_candidate setting) {
    if (tuner->curve->count == tuner->measured) {
        SF_TRY(measure(tuner, setting));
    }
    const sf_candidate *found = &tuner->measurements[tuner->curve->count];
    setting.train_loss = found->train_loss;
    setting.risk = found->risk;
    setting.standard_error = found->standard_error;
    insert(tuner->curve, &setting);
    return STEADFIT_OK;
}
