#include "report/html/draw/axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/scalar.h"

static const double MARGIN = 0.04;

/* Beyond these, spans and steps would overflow or vanish. */
static const double LARGEST = 1e300;
static const double SMALLEST = 1e-300;

/* Values that agree to so many digits are drawn as one. */
static const double FINEST_SHARE = 1e-9;

void sf_include(sf_extent *extent, double value) {
    if (!isfinite(value)) {
        return;
    }
    extent->low = extent->count > 0 ? sf_min(extent->low, value) : value;
    extent->high = extent->count > 0 ? sf_max(extent->high, value) : value;
    if (value > 0 && (extent->least_positive == 0 || value < extent->least_positive)) {
        extent->least_positive = value;
    }
    extent->count++;
}

sf_extent sf_extent_of(sf_extent start, int64_t count, const double *values) {
    for (int64_t i = 0; i < count; i++) {
        sf_include(&start, values[i]);
    }
    return start;
}

sf_axis sf_axis_over(const char *title, sf_axis_kind kind, sf_extent extent) {
    double low = sf_clamp(extent.low, -LARGEST, LARGEST);
    double high = sf_clamp(extent.high, -LARGEST, LARGEST);
    if (kind == SF_LOG_AXIS) {
        low = high > 0 ? log10(sf_clamp(extent.least_positive, SMALLEST, LARGEST)) : 0;
        high = high > 0 ? log10(sf_max(high, SMALLEST)) : 0;
    }
    const double size = sf_max(fabs(low), fabs(high));
    double margin = MARGIN * (high - low);
    if (kind == SF_LOG_AXIS) {
        margin = sf_max(margin, (1 - (high - low)) / 2);
    } else if (high - low <= sf_max(FINEST_SHARE * size, SMALLEST)) {
        margin = size > SMALLEST && kind != SF_WHOLE_AXIS ? size / 2 : 1;
    }
    return (sf_axis){title, kind, low - margin, high + margin};
}

sf_axis sf_loss_axis(const char *title, sf_extent extent, double typical) {
    if (!(typical > 0 && extent.high > 4 * typical)) {
        return sf_axis_over(title, SF_LINEAR_AXIS, extent);
    }
    extent.least_positive = sf_max(extent.least_positive, typical / 1000);
    return sf_axis_over(title, SF_LOG_AXIS, extent);
}

sf_axis sf_share_axis(const char *title) {
    return (sf_axis){title, SF_SHARE_AXIS, -MARGIN / 2, 1 + MARGIN / 2};
}

double sf_axis_place(const sf_axis *axis, double value) {
    const double along = axis->kind == SF_LOG_AXIS ? log10(sf_max(value, 0)) : value;
    return sf_clamp((along - axis->low) / (axis->high - axis->low), 0, 1);
}

/* 1, 2, 5, 10, 20 and so on, from rung 0. */
static double rung_at(int rung) {
    static const double LEADS[] = {1, 2, 5};
    const int lead = (rung % 3 + 3) % 3;
    return LEADS[lead] * pow(10, (double)(rung - lead) / 3);
}

/* The labels of a linear axis share one unit. */
static void add_tick(const sf_axis *axis, double value, sf_ticks *ticks) {
    const double size = axis->kind == SF_LOG_AXIS ? value : sf_max(-axis->low, axis->high);
    int power = (int)floor(log10(size) + 1e-9);
    char unit[16] = "";
    if (axis->kind == SF_SHARE_AXIS) {
        power = -2;
        unit[0] = '%';
    } else if (value == 0 || (power >= -4 && power < 4)) {
        power = 0;
    } else if (power > 0 && power < 9) {
        power = power < 6 ? 3 : 6;
        unit[0] = power < 6 ? 'k' : 'M';
    } else {
        (void)snprintf(unit, sizeof unit, "e%d", power);
    }
    (void)snprintf(ticks->labels[ticks->count], sizeof *ticks->labels, "%s%.11g%s",
                   value < 0 ? "−" : "", fabs(value) / pow(10, power), unit);
    ticks->values[ticks->count++] = value;
}

/* None if they would be too many. */
static sf_ticks ticks_by_step(const sf_axis *axis, double step) {
    sf_ticks ticks = {0};
    const double first = ceil(axis->low / step);
    const double count = floor(axis->high / step) - first + 1;
    for (int k = 0; k < count && count <= SF_MOST_TICKS; k++) {
        const double along = (first + k) * step;
        add_tick(axis, axis->kind == SF_LOG_AXIS ? pow(10, along) : along, &ticks);
    }
    return ticks;
}

/* For a log axis that is too short to be marked by decades. */
static sf_ticks ticks_by_rungs(const sf_axis *axis) {
    sf_ticks ticks = {0};
    for (int rung = 3 * (int)floor(axis->low); log10(rung_at(rung)) <= axis->high; rung++) {
        if (log10(rung_at(rung)) >= axis->low && ticks.count < SF_MOST_TICKS) {
            add_tick(axis, rung_at(rung), &ticks);
        }
    }
    return ticks;
}

static bool fits(const sf_ticks *ticks, int room) {
    bool all = ticks->count > 0;
    for (int k = 0; k < ticks->count; k++) {
        all &= ((int)strlen(ticks->labels[k]) + 1) * ticks->count <= room;
    }
    return all;
}

sf_ticks sf_ticks_of(const sf_axis *axis, int room) {
    const double span = axis->high - axis->low;
    if (axis->kind == SF_LOG_AXIS && span < 2) {
        const sf_ticks ticks = ticks_by_rungs(axis);
        if (fits(&ticks, room)) {
            return ticks;
        }
    }
    int rung = 3 * (int)floor(log10(span / SF_MOST_TICKS));
    if (axis->kind == SF_LOG_AXIS || axis->kind == SF_WHOLE_AXIS) {
        rung = rung < 0 ? 0 : rung;
    }
    sf_ticks ticks = ticks_by_step(axis, rung_at(rung));
    while (!fits(&ticks, room) && rung_at(rung + 1) <= span) {
        ticks = ticks_by_step(axis, rung_at(++rung));
    }
    return ticks;
}
