/* A task whose classes --classes may declare, rather than the data show. */
#ifndef SF_FIT_CLASSES_H
#define SF_FIT_CLASSES_H

#include "dataset/task.h"
#include "options/options.h"

/* sf_task_choose, with the classes that --classes declares if it is given. */
steadfit_status sf_task_from_options(const steadfit_data *data, const steadfit_options *options,
                                     sf_arena *memory, sf_task *task, steadfit_error *error);

/* The task for a list of classes. `loss` and `positive` may be NULL. */
steadfit_status sf_task_declare(const char *list, bool are_text, const sf_loss_kind *loss,
                                const char *positive, sf_arena *memory, sf_task *task,
                                steadfit_error *error);

#endif
