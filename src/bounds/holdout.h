/* Bounds from rows that the model has not seen (Langford 2005). They need only independent rows. */
#ifndef SF_BOUNDS_HOLDOUT_H
#define SF_BOUNDS_HOLDOUT_H

/* The largest p with P(Binomial(rows, p) <= errors) >= delta, rounded up. */
double sf_binomial_bound(double errors, double rows, double delta);

/* The same for the mean of a variable from 0 to 1, given the mean of a sample: Hoeffding's
 * inequality in its relative-entropy form (1963, Theorem 1). */
double sf_hoeffding_bound(double mean, double rows, double delta);

/* The largest t with kl(observed | t) <= budget, rounded up. */
double sf_inverse_kl(double observed, double budget);

#endif
