#include "bounds/holdout.h"

#include <math.h>

#include "base/scalar.h"

/* Beyond this the logarithms of factorials have too few digits. */
static const double MOST_BINOMIAL_ROWS = 1e8;

/* The divergence is convex in t, so Newton's steps from above stay above. */
double sf_inverse_kl(double observed, double budget) {
    const double q = sf_clamp(observed, 1e-300, 1 - 1e-15);
    const double entropy = -q * log(q) - (1 - q) * log1p(-q);
    /* By Pinsker's inequality, and by leaving out the term -q log t. */
    double high = sf_min(q + sqrt(budget / 2), -expm1(-(budget + entropy) / (1 - q)));
    double step = 1;
    while (step > 1e-7 * high && high < 1 - 1e-9) {
        const double kl = -entropy - q * log(high) - (1 - q) * log1p(-high);
        step = sf_max(kl - budget, 0) * high * (1 - high) / (high - q);
        high -= step;
    }
    return sf_min(high * (1 + 1e-9), 1);
}

double sf_hoeffding_bound(double mean, double rows, double delta) {
    return sf_inverse_kl(mean, -log(delta) / rows);
}

static double log_factorial(double count) {
    int sign = 0;
    return lgamma_r(count + 1, &sign);
}

/* log P(Binomial(rows, p) <= errors), for p above errors / rows, where the terms fall from the last
 * one down. */
static double log_lower_tail(double errors, double rows, double p) {
    double sum = 1;
    double term = 1;
    for (int64_t k = (int64_t)errors; k > 0 && term > 1e-17 * sum; k--) {
        term *= (double)k * (1 - p) / ((rows - (double)k + 1) * p);
        sum += term;
    }
    return log_factorial(rows) - log_factorial(errors) - log_factorial(rows - errors) +
           errors * log(p) + (rows - errors) * log1p(-p) + log(sum);
}

double sf_binomial_bound(double errors, double rows, double delta) {
    double low = errors / rows;
    double high = sf_hoeffding_bound(low, rows, delta);
    while (rows <= MOST_BINOMIAL_ROWS && high - low > 1e-10 * high) {
        const double middle = (low + high) / 2;
        *(log_lower_tail(errors, rows, middle) >= log(delta) ? &low : &high) = middle;
    }
    return high;
}
