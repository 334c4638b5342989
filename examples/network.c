/* A small neural network, trained by steadfit's SGD through steadfit_minimise.
 *
 *   network TRAIN TEST [option value]...
 *
 * The files are pendigits in LIBSVM's text form: 16 pen coordinates from 0 to 100, and a digit.
 * The scores are V tanh(U x), and the loss is softmax's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "steadfit.h"

enum { COORDINATES = 16, INPUTS = COORDINATES + 1, HIDDEN = 32, DIGITS = 10, MOST_ROWS = 20000 };

typedef struct network {
    double u[HIDDEN][INPUTS];
    double v[DIGITS][HIDDEN];
} network;

typedef struct digit_set {
    int64_t rows;
    double x[MOST_ROWS][INPUTS];
    long label[MOST_ROWS];
} digit_set;

/* Coordinates are scaled to [-1/2, 1/2] and a 1 is added, so |x|^2 <= 5. */
static bool parse_row(char *line, double *x, long *label) {
    *label = strtol(line, &line, 10);
    for (int j = 0; j < INPUTS; j++) {
        x[j] = j < COORDINATES ? -0.5 : 1;
    }
    for (long index = strtol(line, &line, 10); *line == ':'; index = strtol(line, &line, 10)) {
        const double value = strtod(line + 1, &line);
        if (index < 1 || index > COORDINATES || !(value >= 0 && value <= 100)) {
            return false;
        }
        x[index - 1] += value / 100;
    }
    return *label >= 0 && *label < DIGITS;
}

static bool read_digits(const char *path, digit_set *set) {
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return false;
    }
    char line[1024];
    bool sound = true;
    for (; sound && fgets(line, sizeof line, file) != NULL; set->rows++) {
        sound = set->rows < MOST_ROWS && parse_row(line, set->x[set->rows], &set->label[set->rows]);
    }
    fclose(file);
    return sound && set->rows > 0;
}

static void forward(const network *net, const double *x, double *hidden, double *scores) {
    for (int h = 0; h < HIDDEN; h++) {
        double sum = 0;
        for (int j = 0; j < INPUTS; j++) {
            sum += net->u[h][j] * x[j];
        }
        hidden[h] = tanh(sum);
    }
    for (int k = 0; k < DIGITS; k++) {
        scores[k] = 0;
        for (int h = 0; h < HIDDEN; h++) {
            scores[k] += net->v[k][h] * hidden[h];
        }
    }
}

static int best_digit(const double *scores) {
    int best = 0;
    for (int k = 1; k < DIGITS; k++) {
        best = scores[k] > scores[best] ? k : best;
    }
    return best;
}

static double row_loss(void *context, int64_t row, const double *parameters, double *gradient) {
    const digit_set *set = context;
    const network *net = (const network *)parameters;
    network *slopes = (network *)gradient;
    double hidden[HIDDEN];
    double scores[DIGITS];
    forward(net, set->x[row], hidden, scores);

    const double top = scores[best_digit(scores)];
    double shares[DIGITS];
    double total = 0;
    for (int k = 0; k < DIGITS; k++) {
        total += shares[k] = exp(scores[k] - top);
    }
    for (int h = 0; h < HIDDEN && slopes != NULL; h++) {
        double back = 0;
        for (int k = 0; k < DIGITS; k++) {
            const double slope = shares[k] / total - (k == set->label[row]);
            slopes->v[k][h] = slope * hidden[h];
            back += slope * net->v[k][h];
        }
        for (int j = 0; j < INPUTS; j++) {
            slopes->u[h][j] = back * (1 - hidden[h] * hidden[h]) * set->x[row][j];
        }
    }
    return log(total) + top - scores[set->label[row]];
}

static double error_rate(const network *net, const digit_set *set) {
    int64_t wrong = 0;
    for (int64_t i = 0; i < set->rows; i++) {
        double hidden[HIDDEN];
        double scores[DIGITS];
        forward(net, set->x[i], hidden, scores);
        wrong += best_digit(scores) != set->label[i];
    }
    return (double)wrong / (double)set->rows;
}

/* With |x| <= r and |parameters| <= b, the scores are at most r b^2 / 2 long, their Jacobian r b,
 * and their second derivative r + 0.77 b r^2, where 0.77 bounds tanh''. The softmax loss has a
 * slope of at most sqrt(2), and a curvature of at most 1/2. */
static steadfit_objective objective_on_ball(digit_set *set, double b) {
    const double r = sqrt(5);
    return (steadfit_objective){.rows = set->rows,
                                .size = sizeof(network) / sizeof(double),
                                .context = set,
                                .loss = row_loss,
                                .lipschitz = sqrt(2) * r * b,
                                .smoothness = r * r * b * b / 2 + sqrt(2) * (r + 0.77 * b * r * r),
                                .loss_range = log(DIGITS) + sqrt(2) * r * b * b / 2,
                                .convex = false};
}

static steadfit_status train(digit_set *set, char **settings, network *net,
                             steadfit_report **report, steadfit_error *error) {
    static const char *const DEFAULTS[][2] = {
        {"epochs", "30"}, {"step", "0.1"}, {"lambda", "1e-5"}, {"clip", "5"}};
    steadfit_options *options = steadfit_options_create();
    steadfit_status status = STEADFIT_OK;
    for (size_t k = 0; k < sizeof DEFAULTS / sizeof *DEFAULTS && status == STEADFIT_OK; k++) {
        status = steadfit_options_set(options, DEFAULTS[k][0], DEFAULTS[k][1], error);
    }
    for (; settings[0] != NULL && status == STEADFIT_OK; settings += 2) {
        status = steadfit_options_set(options, settings[0], settings[1], error);
    }
    /* Last, since the declared constants rest on it. */
    const steadfit_objective objective = objective_on_ball(set, 50);
    if (status == STEADFIT_OK) {
        status = steadfit_options_set(options, "radius", "50", error);
    }
    if (status == STEADFIT_OK) {
        status = steadfit_minimise(&objective, options, (double *)net, report, error);
    }
    steadfit_options_free(options);
    return status;
}

int main(int count, char **words) {
    static digit_set training;
    static digit_set test;
    static network net;
    if (count < 3 || count % 2 == 0 || !read_digits(words[1], &training) ||
        !read_digits(words[2], &test)) {
        fprintf(stderr,
                "usage: network TRAIN TEST [option value]..., with plain pendigits files\n");
        return 2;
    }
    /* Any start will do that tells the hidden units apart, and does not depend on the data. */
    for (int h = 0; h < HIDDEN; h++) {
        for (int j = 0; j < INPUTS; j++) {
            net.u[h][j] = 0.5 * sin(pow(h * INPUTS + j, 2));
        }
    }
    steadfit_report *report = NULL;
    steadfit_error error;
    if (train(&training, words + 3, &net, &report, &error) != STEADFIT_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("training error %.4f, test error %.4f\n%s\n", error_rate(&net, &training),
           error_rate(&net, &test), steadfit_report_json(report));
    steadfit_report_free(report);
    return 0;
}
