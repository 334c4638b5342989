/* Hardly any input has the right checksums, so each is given them, as a forger would. Whatever the
 * reader then accepts must be fit for use. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "io/cache/cache.h"
#include "io/cache/format.h"
#include "options/options.h"

enum { MOST_COLUMNS = 100, MOST_POLLS = 100, PARTS = 3 };

static void seal(char *bytes, size_t size) {
    const sf_cache_header *header = (const sf_cache_header *)bytes;
    if (size < sizeof *header || sf_section_start(header, SF_SECTIONS) > size ||
        sf_cache_size(header) != size) {
        return;
    }
    uint64_t *checksums = (uint64_t *)(bytes + sf_section_start(header, SF_SECTIONS));
    for (uint64_t block = 0; block < sf_cache_blocks(header); block++) {
        checksums[block] = sf_block_checksum(bytes, block);
    }
}

static bool is_patient(void *polls, const char *stage, double done) {
    (void)stage;
    (void)done;
    return ++*(int *)polls < MOST_POLLS;
}

static void visit_rows(const steadfit_data *data) {
    for (int64_t row = 0; row < data->x.rows; row++) {
        const char *id = steadfit_data_row_id(data, row);
        require(id == NULL || strlen(id) < data->mapping.size);
        for (int64_t k = sf_matrix_start(&data->x, row); k < sf_matrix_start(&data->x, row + 1);
             k++) {
            require(isfinite(sf_matrix_value(&data->x, k)));
            require(!sf_matrix_is_sparse(&data->x) ||
                    sf_matrix_index(&data->x, k) < data->x.columns);
        }
    }
}

static void map_shares(const char *path, const steadfit_options *options, bool is_sound) {
    const sf_run run = sf_options_run(options, NULL);
    for (int part = 0; part < PARTS; part++) {
        json_auto_t *description = NULL;
        steadfit_data *data = sf_data_create(path);
        if (sf_cache_map(&run, path, (sf_cache_shard){part, PARTS}, data, &description) ==
            STEADFIT_OK) {
            visit_rows(data);
        } else {
            require(!is_sound);
        }
        steadfit_data_free(data);
    }
}

static void audit_and_evaluate(const char *path, steadfit_options *options,
                               const steadfit_data *data) {
    int polls = 0;
    steadfit_model *model = NULL;
    steadfit_data *again = NULL;
    steadfit_report *reports[2] = {NULL, NULL};
    steadfit_options_set_monitor(options, is_patient, &polls);
    if (steadfit_audit(data, options, &model, &reports[0], NULL) == STEADFIT_OK &&
        steadfit_data_read(path, options, model, &again, NULL) == STEADFIT_OK) {
        (void)steadfit_evaluate(model, again, options, &reports[1], NULL);
    }
    steadfit_options_set_monitor(options, NULL, NULL);
    steadfit_report_free(reports[0]);
    steadfit_report_free(reports[1]);
    steadfit_data_free(again);
    steadfit_model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *sealed = malloc(size + 1);
    if (sealed == NULL) {
        return 0;
    }
    seal(memcpy(sealed, bytes, size), size);
    const char *path = file_of(sealed, size);
    free(sealed);

    steadfit_options *options = steadfit_options_create();
    require(steadfit_options_set(options, "threads", "1", NULL) == STEADFIT_OK);
    require(steadfit_options_set(options, "lambda", "0.1", NULL) == STEADFIT_OK);
    steadfit_data *data = NULL;
    const bool is_read = steadfit_data_read(path, options, NULL, &data, NULL) == STEADFIT_OK;
    map_shares(path, options, is_read && data->mapping.size > 0);
    if (is_read && data->x.columns <= MOST_COLUMNS) {
        visit_rows(data);
        audit_and_evaluate(path, options, data);
    }
    steadfit_data_free(data);
    steadfit_options_free(options);
    return 0;
}
