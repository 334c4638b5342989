/* Two signs tell copies from chance. Each is looked for in all rows, and in each class.
 *
 * Chance gives counts that are a mixture of Poisson's, which has no sharp peak above 1. Pasting and
 * tiling do.
 *
 * Where chance repeats whole rows, it repeats parts of them far more often: half of the features,
 * or all of them with another target. Copies have no such neighbours. */
#include "dataset/copies.h"

#include <math.h>

#include "base/error.h"
#include "dataset/patterns.h"

enum { MOST_CLASSES = 32, POOLED = 0, COUNT_BINS = 256, MOST_PROBES = 1024 };

/* A peak has so many patterns, and this share of all. The counts beside it have next to none. */
static const double LEAST_PEAK = 16;
static const double PEAK_SHARE = 0.1;
static const double BESIDE_PEAK = 0.05;

/* A pattern is unexplained if chance would give it less than this share of its repeats, of which
 * only the first few count, and if one of its halves has fewer neighbours than that. Most repeated
 * patterns must be. */
static const double CHANCE_SHARE = 0.05;
static const double TELLING_REPEATS = 10;
static const double MOSTLY = 0.8;

/* Repeated features may come with another target at this share of the rate that a target unrelated
 * to them would have. */
static const double DISAGREEMENT = 0.1;

/* Copies matter if they are this share of all rows, or the next of a class's or a very large
 * table's. So do fewer, where they would flatter the loss by the last share, as they do by about
 * their own times the mean leverage. */
static const double FEWEST_COPIES = 5;
static const double MANY_OF_ALL = 0.1;
static const double MANY_OF_CLASS = 0.3;
static const double VERY_LARGE = 1e5;
static const double MATERIAL = 0.005;

/* A pattern so many times as frequent as its class's other repeats, such as an empty row, is
 * frequent in new rows too. */
static const double OUTSIZE = 10;

/* A sample of so many times the root of the rows holds ten pairs, if 1% of the rows are copies.
 * All are read only if it shows this much of what would matter. */
static const double SAMPLE_PER_ROOT = 32;
static const double SAMPLE_SHOWS = 0.6;

/* All rows, or one class. */
typedef struct stratum {
    double rows;
    double patterns;
    double repeated;   /* patterns of several rows */
    double log_counts; /* summed over those */
    double of_count[COUNT_BINS + 1];

    double passed; /* repeated patterns, while probes are chosen */
    double probes;
    double unexplained;
    double disagreeing;
    double unrelated; /* how many would disagree */
} stratum;

typedef struct census {
    sf_patterns patterns;
    double drawn; /* the share of the rows that they were found among */
    double features;
    stratum *strata;   /* the classes follow the pooled rows */
    int32_t classes;   /* 0 if the target has too many values */
    uint8_t *class_of; /* each pattern's stratum */
} census;

static void tally(stratum *own, double rows) {
    own->rows += rows;
    own->patterns++;
    own->of_count[rows < COUNT_BINS ? (int)rows : COUNT_BINS]++;
    if (rows > 1) {
        own->repeated++;
        own->log_counts += log(rows);
    }
}

static bool take_census(census *all, sf_arena *memory) {
    const sf_patterns *patterns = &all->patterns;
    sf_hash_set targets = sf_hash_set_create(MOST_CLASSES + 1, memory);
    all->strata = SF_NEW(memory, stratum, MOST_CLASSES + 1);
    all->class_of = SF_NEW(memory, uint8_t, patterns->count);
    if (memory->failed) {
        return false;
    }
    for (int64_t k = 0; k < patterns->count && targets.count <= MOST_CLASSES; k++) {
        const uint64_t target = sf_hash_number(patterns->each[k].target);
        all->class_of[k] = (uint8_t)(1 + sf_hash_add(&targets, target));
    }
    all->classes = targets.count <= MOST_CLASSES ? (int32_t)targets.count : 0;
    for (int64_t k = 0; k < patterns->count; k++) {
        tally(&all->strata[POOLED], patterns->each[k].rows);
        if (all->classes > 0) {
            tally(&all->strata[all->class_of[k]], patterns->each[k].rows);
        } else {
            all->class_of[k] = POOLED;
        }
    }
    return true;
}

static bool would_matter(const census *all, int32_t number) {
    const stratum *own = &all->strata[number];
    const double rows = own->rows / all->drawn;
    /* A copy shows in a sample only beside its original. */
    const double copies = (own->rows - own->patterns) / pow(all->drawn, 2);
    const double leverage = fmin(1, all->features * all->drawn / own->patterns);
    const double many = rows < VERY_LARGE ? MANY_OF_ALL : MANY_OF_CLASS;
    const double least = number == POOLED ? fmin(many, MATERIAL / leverage) : MANY_OF_CLASS;
    return copies >= FEWEST_COPIES && copies >= (all->drawn < 1 ? SAMPLE_SHOWS : 1) * least * rows;
}

static bool has_peak(const stratum *own) {
    bool found = false;
    for (int count = 2; count < COUNT_BINS; count++) {
        const double *peak = &own->of_count[count];
        found |= *peak >= fmax(LEAST_PEAK, PEAK_SHARE * own->patterns) &&
                 peak[-1] + peak[1] <= BESIDE_PEAK * *peak;
    }
    return found;
}

/* ---- Neighbours ------------------------------------------------------------------------ */

enum { EVEN_HALF, ODD_HALF, ALL_FEATURES, PARTS };

/* A sample of the repeated patterns, and how many patterns share each part of theirs. */
typedef struct probing {
    int64_t count;
    int64_t *patterns;
    int32_t *strata;
    sf_hash_set parts[PARTS];
    double *sharing[PARTS];
} probing;

static uint64_t part_of(const sf_pattern *pattern, int part) {
    return part == ALL_FEATURES ? sf_pattern_features(pattern) : pattern->halves[part];
}

/* Takes evenly spaced ones. */
static void offer_probe(const census *all, int64_t pattern, int32_t number, probing *work) {
    stratum *own = &all->strata[number];
    if (own->passed++ * MOST_PROBES < own->probes * own->repeated || !would_matter(all, number)) {
        return;
    }
    own->probes++;
    work->patterns[work->count] = pattern;
    work->strata[work->count++] = number;
    for (int part = 0; part < PARTS; part++) {
        (void)sf_hash_add(&work->parts[part], part_of(&all->patterns.each[pattern], part));
    }
}

static void count_sharing(const sf_patterns *patterns, const probing *work) {
    for (int64_t k = 0; k < patterns->count; k++) {
        int shared = 0;
        for (int part = 0; part < PARTS && (part != ALL_FEATURES || shared == 2); part++) {
            const int64_t at = sf_hash_find(&work->parts[part], part_of(&patterns->each[k], part));
            if (at >= 0) {
                work->sharing[part][at]++;
                shared++;
            }
        }
    }
}

static void judge_probe(const census *all, const probing *work, int64_t probe) {
    const sf_pattern *pattern = &all->patterns.each[work->patterns[probe]];
    stratum *own = &all->strata[work->strata[probe]];
    double sharing[PARTS];
    for (int part = 0; part < PARTS; part++) {
        sharing[part] =
            work->sharing[part][sf_hash_find(&work->parts[part], part_of(pattern, part))];
    }
    /* The others that it would meet if its halves were independent. */
    const double by_chance =
        (sharing[EVEN_HALF] * sharing[ODD_HALF] - 1) / (double)all->patterns.count;
    const double repeats = fmin(pattern->rows - 1, TELLING_REPEATS);
    const double own_class =
        all->classes > 0 ? all->strata[all->class_of[work->patterns[probe]]].rows : pattern->rows;
    const double neighbours = fmin(sharing[EVEN_HALF], sharing[ODD_HALF]) - 1;
    own->unexplained += by_chance < CHANCE_SHARE * repeats && neighbours < repeats;
    own->disagreeing += sharing[ALL_FEATURES] > 1;
    own->unrelated += 1 - pow(own_class / all->strata[POOLED].rows, repeats);
}

static bool probe_neighbours(const census *all) {
    SF_SCOPED_ARENA(memory);
    const sf_patterns *patterns = &all->patterns;
    const int64_t most = (int64_t)(all->classes + 1) * (MOST_PROBES + 1);
    probing work = {.patterns = SF_NEW(&memory, int64_t, most),
                    .strata = SF_NEW(&memory, int32_t, most)};
    for (int part = 0; part < PARTS; part++) {
        work.parts[part] = sf_hash_set_create(4 * most, &memory); /* so that a miss is quick */
        work.sharing[part] = SF_NEW(&memory, double, most);
    }
    if (memory.failed) {
        return false;
    }
    for (int64_t k = 0; k < patterns->count; k++) {
        if (patterns->each[k].rows > 1) {
            offer_probe(all, k, POOLED, &work);
            if (all->classes > 0) {
                offer_probe(all, k, all->class_of[k], &work);
            }
        }
    }
    count_sharing(patterns, &work);
    for (int64_t probe = 0; probe < work.count; probe++) {
        judge_probe(all, &work, probe);
    }
    return true;
}

/* A small table of counts has too few cells to show neighbours, if its columns go together. */
static bool lacks_neighbours(const census *all, const stratum *own) {
    enum { FEWEST_TELLING = 2, MOST_CELLS = 24 };
    return fmax((double)all->patterns.count, all->features) > MOST_CELLS &&
           own->unrelated >= FEWEST_TELLING && own->unexplained >= MOSTLY * own->probes &&
           own->disagreeing <= DISAGREEMENT * own->unrelated;
}

/* ---- The verdict ----------------------------------------------------------------------- */

static bool shows_copies(const census *all) {
    bool found = false;
    for (int32_t number = 0; number <= all->classes; number++) {
        const stratum *own = &all->strata[number];
        found |= would_matter(all, number) && (has_peak(own) || lacks_neighbours(all, own));
    }
    return found;
}

static bool list_originals(const census *all, int64_t rows, sf_arena *memory, sf_copies *copies) {
    SF_SCOPED_ARENA(scratch);
    const sf_patterns *patterns = &all->patterns;
    int64_t *originals = SF_NEW(memory, int64_t, rows);
    int64_t *firsts = SF_NEW(&scratch, int64_t, patterns->count);
    if (memory->failed || scratch.failed) {
        return false;
    }
    for (int64_t row = 0, seen = 0; row < rows; row++) {
        const int32_t number = patterns->of_row[row];
        originals[row] = row;
        if (number == seen) {
            const stratum *own = &all->strata[all->class_of[seen]];
            const double count = patterns->each[seen].rows;
            const bool merges = count > 1 && log(count / OUTSIZE) < own->log_counts / own->repeated;
            firsts[seen++] = merges ? row : -1;
            copies->count += merges ? count - 1 : 0;
        } else if (number >= 0 && firsts[number] >= 0) {
            originals[row] = firsts[number];
        }
    }
    copies->rows = all->strata[POOLED].rows;
    copies->originals = originals;
    return true;
}

static steadfit_status count_repeats(const sf_run *run, const steadfit_data *data, double drawn,
                                     sf_arena *memory, census *all, bool *matter) {
    *all = (census){.drawn = drawn, .features = (double)data->x.columns};
    SF_TRY(sf_find_patterns(run, data, drawn, memory, &all->patterns));
    if (!take_census(all, memory)) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    *matter = false;
    for (int32_t number = 0; number <= all->classes; number++) {
        *matter |= would_matter(all, number);
    }
    return STEADFIT_OK;
}

steadfit_status sf_find_copies(const sf_run *run, const steadfit_data *data, sf_arena *memory,
                               sf_copies *copies) {
    SF_SCOPED_ARENA(scratch);
    const int64_t rows = sf_global_rows(&data->x);
    const double drawn = SAMPLE_PER_ROOT / sqrt((double)rows);
    *copies = (sf_copies){.are_weights = data->weights_are_counts};
    census all;
    bool matter = data->targets != NULL && data->groups == NULL && rows < INT32_MAX &&
                  (!data->weights_are_counts || data->counts_may_be_copies);
    if (matter && 2 * drawn < 1 && !data->weights_are_counts) {
        SF_TRY(count_repeats(run, data, drawn, &scratch, &all, &matter));
    }
    if (matter) {
        SF_TRY(count_repeats(run, data, 1, &scratch, &all, &matter));
    }
    const bool done =
        !matter || (probe_neighbours(&all) &&
                    (!shows_copies(&all) || list_originals(&all, rows, memory, copies)));
    return done ? STEADFIT_OK : SF_OUT_OF_MEMORY(run->error);
}

steadfit_status sf_merge_copies(const steadfit_data *data, const sf_copies *copies,
                                sf_arena *memory, const steadfit_data **view,
                                steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    const int64_t rows = sf_global_rows(&data->x);
    const double *given = sf_gather_by_row(&data->x, data->weights, 1, &scratch);
    double *weights = SF_NEW(memory, double, rows);
    steadfit_data *merged = SF_NEW(memory, steadfit_data, 1);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t row = 0; row < rows; row++) {
        weights[copies->originals[row]] += given != NULL ? given[row] : 1;
    }
    *merged = *data;
    merged->weights = weights + sf_first_row(&data->x);
    merged->weights_are_counts = merged->counts_may_be_copies = false;
    merged->originals = copies->originals;
    *view = merged;
    return STEADFIT_OK;
}
