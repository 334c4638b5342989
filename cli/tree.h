/* These accessors are inline and rest on Jansson alone, so the program shares the library's. */
#ifndef CLI_TREE_H
#define CLI_TREE_H

#include "../src/base/tree.h"

#endif
