/* Reports, as a person reads them. A section prints nothing if the report lacks its entries. */
#ifndef CLI_RENDER_RENDER_H
#define CLI_RENDER_RENDER_H

#include <jansson.h>

void render_fit(const json_t *report);
void render_audit(const json_t *report);
void render_path(const json_t *report);
void render_evaluation(const json_t *report);
void render_model(const json_t *report);
void render_plan(const json_t *report);

/* Sections that are shared, or have files of their own. */
void render_bootstrap(const json_t *report);
void render_replace(const json_t *report);
void render_task(const json_t *report);
void render_effort(const json_t *report);
void render_l1_choice(const json_t *report);
void render_notes(const json_t *report);
void render_held_out(const json_t *report);
void render_tuning(const json_t *report);
void render_steps(const json_t *report);
void render_trace(const json_t *report);
void render_guarantees(const json_t *report);
void render_explanation(const json_t *report);

#endif
