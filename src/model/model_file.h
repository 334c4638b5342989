/* What the writer and the loader of model files share. docs/saved-files.md describes the file. */
#ifndef SF_MODEL_MODEL_FILE_H
#define SF_MODEL_MODEL_FILE_H

#include "model/model.h"

#define SF_MODEL_FORMAT "steadfit model"

enum { SF_MODEL_VERSION = 1, SF_CHECKSUM_BYTES = 17 };

/* Sixteen hexadecimal digits that change with any one of the model's fitted numbers. */
void sf_model_checksum(const steadfit_model *model, char text[SF_CHECKSUM_BYTES]);

#endif
