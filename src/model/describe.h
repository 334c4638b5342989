/* Parts of a model's description that other reports share. */
#ifndef SF_MODEL_DESCRIBE_H
#define SF_MODEL_DESCRIBE_H

#include "model/model.h"

/* Adds "classes" and, for two, "positive", in the manner of sf_json_set. Nothing for regression. */
void sf_describe_classes(json_t **report, const sf_classes *classes);

#endif
