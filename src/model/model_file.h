/* What the writer and the loader of model files share. docs/saved-files.md describes the file. */
#ifndef SF_MODEL_MODEL_FILE_H
#define SF_MODEL_MODEL_FILE_H

#include "model/model.h"

#define SF_MODEL_FORMAT "steadfit model"

enum { SF_MODEL_VERSION = 2, SF_CHECKSUM_BYTES = 17 };

/* Sixteen hexadecimal digits, by the rule of the version that `head` names. `head` has the file's
 * members but for the checksum and the long lists, which are taken from the model. */
void sf_model_checksum(const steadfit_model *model, json_t *head, char text[SF_CHECKSUM_BYTES]);

#endif
