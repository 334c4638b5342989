/* The uniform stability of a regularised minimiser (Bousquet and Elisseeff 2002). */
#ifndef SF_RISK_RLM_H
#define SF_RISK_RLM_H

#include <jansson.h>

#include "solve/method.h"

/* What the run learned from the data, which the theorem takes as fixed beforehand. */
typedef struct sf_peeks {
    bool scaling;
    bool loss_parameter;
} sf_peeks;

/* The report's entry for `rlm-stability`. */
steadfit_status sf_rlm_stability(const sf_problem *problem, const sf_goal *goal,
                                 const sf_solution *solution, sf_peeks peeks, json_t **entry);

#endif
