/* The parts of an audit. Each reads what those before it found, and adds its own result. */
#ifndef SF_AUDIT_EXPERIMENTS_H
#define SF_AUDIT_EXPERIMENTS_H

#include "audit/audit.h"
#include "solvers/smooth/hessian.h"

/* The validator has measured, and the audit has its results. */
steadfit_status sf_find_rows_to_check(sf_audit *audit, sf_validator *validator);

/* What the fit lacks for the Newton steps of sensitivity.h, or NULL. */
const char *sf_sensitivity_obstacle(const sf_fit *fit);

steadfit_status sf_find_standard_errors(sf_audit *audit, const sf_validator *validator);

steadfit_status sf_study_focus(sf_audit *audit);

steadfit_status sf_run_bootstrap(sf_audit *audit, int64_t count);

steadfit_status sf_run_replace_one(sf_audit *audit, int64_t pairs);

/* There is no curve if the rows are too few to hold any out, or a run diverges. */
steadfit_status sf_trace_learning(sf_audit *audit);

steadfit_status sf_sweep_penalty(sf_audit *audit);

/* ---- budget.c -------------------------------------------------------------------------- */

/* The cost of one run of the fit's solver, without tuning, as platform/jobs.h is to be told. */
double sf_fit_job_cost(const sf_fit *fit);

/* 0 where the experiment is not wanted, or not affordable. */
int64_t sf_resamples_to_fit(const sf_fit *fit);
int64_t sf_pairs_to_run(const sf_fit *fit);

/* Whether the resamples take the lambda that was chosen, as choosing again would take too long. */
bool sf_resamples_keep_lambda(const sf_fit *fit);

/* Whether one experiment may fit the fit so many times. */
bool sf_can_afford(const sf_fit *fit, double fits);

bool sf_refits_start_warm(const sf_fit *fit);

/* Factors the fit's Hessian if so many refits repay that, and otherwise leaves no factor. Release
 * `hessian->memory` at the end. */
steadfit_status sf_shared_preconditioner(const sf_fit *original, int64_t refits,
                                         sf_hessian *hessian);

#endif
