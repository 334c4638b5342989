#include "solvers/stochastic/row.h"

#include "base/scalar.h"

/* The row, with the values that were just written to the buffer. */
static sf_row with_new_values(sf_row row, sf_row_buffer *buffer) {
    const sf_matrix *x = row.x;
    buffer->x.columns = x->columns;
    buffer->x.values = buffer->values;
    if (sf_matrix_is_sparse(x)) {
        const int64_t start = sf_matrix_start(x, row.number);
        buffer->offsets[1] = sf_matrix_start(x, row.number + 1) - start;
        buffer->x.indices = (const char *)x->indices + start * (x->wide_indices ? 8 : 4);
        buffer->x.wide_indices = x->wide_indices;
        buffer->x.offsets = buffer->offsets;
        buffer->x.wide_offsets = true;
    }
    return (sf_row){&buffer->x, 0};
}

/* An entry that stands for the intercept gets its own factor. */
static sf_row masked(const sf_sgd_config *config, const sf_iterate *iterate, sf_row row,
                     sf_mask mask, double intercept_factor, sf_row_buffer *buffer) {
    mask.shift = config->mask_shift;
    const int64_t end = sf_matrix_start(row.x, row.number + 1);
    const int64_t count = end - sf_matrix_start(row.x, row.number);
    const bool holds_intercept = iterate->shape.holds_intercept && count > 0;
    const double intercept = holds_intercept ? sf_matrix_value(row.x, end - 1) : 0;
    iterate->kernels->mask(row.x, row.number, mask, buffer->values);
    if (holds_intercept) {
        buffer->values[count - 1] = intercept * intercept_factor;
    }
    return with_new_values(row, buffer);
}

sf_row sf_drop_features(const sf_sgd_config *config, const sf_iterate *iterate, sf_row row,
                        uint64_t epoch_key, int64_t position, sf_row_buffer *buffer) {
    const sf_mask mask = sf_mask_at(epoch_key, position, SF_INPUT_MASK, config->dropout);
    return masked(config, iterate, row, mask, 1, buffer);
}

void sf_add_reshaped(const sf_sgd_config *config, sf_row_gradient gradient, double factor,
                     sf_row_buffer *buffer, sf_iterate *iterate) {
    sf_row row = gradient.row;
    double one = 1; /* the intercept's entry */
    if (config->clipping == SF_CLIP_TRUNCATE && config->clip < INFINITY) {
        const double bound = config->clip / fabs(gradient.slope);
        iterate->kernels->clamp(row.x, row.number, bound, buffer->values);
        row = with_new_values(row, buffer);
        one = sf_min(one, bound);
    }
    if (config->gradient_dropout > 0) {
        const sf_mask mask =
            sf_mask_at(gradient.epoch_key, gradient.position,
                       SF_FIRST_GRADIENT_MASK + gradient.output, config->gradient_dropout);
        const double intercept_factor = mask.gain * sf_mask_keeps(mask, SF_INTERCEPT_COLUMN);
        row = masked(config, iterate, row, mask, intercept_factor, buffer);
        one *= intercept_factor;
    }
    sf_iterate_add(iterate, gradient.output, row.x, row.number, factor * gradient.slope);
    if (iterate->shape.intercepts > 0) {
        iterate->intercepts[gradient.output] += factor * gradient.slope * one;
    }
}
