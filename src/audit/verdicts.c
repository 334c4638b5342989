#include "audit/verdicts.h"

#include "model/predict.h"

sf_verdicts sf_verdicts_of(const sf_fit *fit, double threshold, const double *scores,
                           sf_arena *memory) {
    const sf_task *task = &fit->spec->task;
    const int64_t rows = sf_problem_rows(&fit->problem);
    sf_loss loss = fit->problem.loss;
    const bool two_outputs = loss.outputs == 2;
    double *differences = SF_NEW(memory, double, two_outputs ? rows : 0);
    sf_verdicts verdicts = {.scores = scores,
                            .predictions = SF_NEW(memory, double, rows),
                            .leanings = two_outputs ? differences : scores};
    if (loss.kind->link->probabilities != NULL) {
        verdicts.probability_count = two_outputs ? 1 : loss.outputs;
        verdicts.probabilities = SF_NEW(memory, double, rows *verdicts.probability_count);
    }
    if (memory->failed) {
        return verdicts;
    }
    sf_decide(task, threshold, rows, scores, verdicts.predictions);
    if (two_outputs) {
        for (int64_t i = 0; i < rows; i++) {
            differences[i] = sf_positive_score(task, scores + 2 * i);
        }
        loss = (sf_loss){.kind = sf_loss_find("logistic"), .outputs = 1, .kernels = loss.kernels};
    }
    if (verdicts.probabilities != NULL) {
        loss.kind->link->probabilities(&loss, rows, verdicts.leanings, verdicts.probabilities);
    }
    return verdicts;
}
